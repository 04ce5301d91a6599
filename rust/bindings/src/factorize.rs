//! Turns columns of labels into codes, for `billhook.schema`.

use std::num::NonZeroUsize;

use billhook_core::data::factorize::{self as core, Factors, Key};
use billhook_core::data::text::Text;
use billhook_core::memory;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString};

use crate::arrow_text::ArrowText;
use crate::gate::{Gate, to_python};

type Array<'py, T> = Bound<'py, PyArray1<T>>;

#[pyfunction]
pub fn factorize_words(
    words: PyReadonlyArray1<'_, u64>,
) -> PyResult<(Array<'_, i32>, Array<'_, u64>)> {
    let (py, words) = (words.py(), words.as_array());
    let factors = Gate::new(py, 1, words.len()).run(|context| {
        let mut factors = Factors::with_capacity(words.len())?;
        factors.extend(0..words.len(), |row| Some(words[row]), context)?;
        Ok(factors)
    })?;
    Ok((factors.codes.into_pyarray(py), factors.distinct.into_pyarray(py)))
}

#[pyfunction]
pub fn factorize_records(
    data: PyReadonlyArray1<'_, u8>,
    width: NonZeroUsize,
) -> PyResult<(Array<'_, i32>, Array<'_, u8>)> {
    let (py, data, width) = (data.py(), data.as_slice()?, width.get());
    let n_rows = data.len() / width;
    let (codes, distinct) = Gate::new(py, 1, n_rows).run(|context| {
        let mut factors = Factors::with_capacity(n_rows)?;
        let key = |row| Some(Text::new(data, row * width, (row + 1) * width));
        factors.extend(0..n_rows, key, context)?;
        let mut distinct = memory::with_capacity(factors.distinct.len() * width)?;
        distinct.extend(factors.distinct.iter().flat_map(|text| text.whole));
        Ok((factors.codes, distinct))
    })?;
    Ok((codes.into_pyarray(py), distinct.into_pyarray(py)))
}

#[pyfunction]
pub fn factorize_text<'py>(
    column: &Bound<'py, PyAny>,
) -> PyResult<(Array<'py, i32>, Bound<'py, PyList>)> {
    let (py, column) = (column.py(), ArrowText::read(column)?);
    let chunks = column.chunks();
    let n_rows = chunks.iter().map(|chunk| chunk.rows.len()).sum();
    let factors = Gate::new(py, 1, n_rows).run(|context| {
        let mut factors = Factors::with_capacity(n_rows)?;
        chunks.iter().try_for_each(|chunk| chunk.add_to(&mut factors, context))?;
        Ok(factors)
    })?;
    let labels = PyList::empty(py);
    for Text { whole, .. } in factors.distinct {
        match PyString::from_bytes(py, whole) {
            Ok(text) => labels.append(text)?,
            Err(_) => labels.append(PyBytes::new_with(py, whole.len(), |bytes| {
                bytes.copy_from_slice(whole);
                Ok(())
            })?)?,
        }
    }
    Ok((factors.codes.into_pyarray(py), labels))
}

/// Parsers share one object among equal cells, so most cells are known by their address alone.
const REMEMBERED_OBJECTS: usize = 1 << 10;

#[pyfunction]
pub fn factorize_objects(
    objects: PyReadonlyArray1<'_, Py<PyAny>>,
) -> PyResult<(Array<'_, i32>, Bound<'_, PyDict>)> {
    let (py, objects) = (objects.py(), objects.as_array());
    let known = PyDict::new(py);
    let mut codes = memory::with_capacity(objects.len()).map_err(to_python)?;
    // Holding each object keeps its address from being reused.
    let slots = REMEMBERED_OBJECTS.min(objects.len().next_power_of_two());
    let mut recent: Vec<Option<(Bound<'_, PyAny>, i32)>> = vec![None; slots];
    for (row, object) in objects.iter().enumerate() {
        let scattered = (object.as_ptr() as u64).scatter() >> 52;
        let slot = &mut recent[scattered as usize & (slots - 1)];
        codes.push(match slot {
            Some((seen, code)) if seen.is(object) => *code,
            _ => {
                let object = object.bind(py).clone();
                let code = look_up(&known, &object)?;
                slot.insert((object, code)).1
            }
        });
        if row % (1 << 16) == 0 {
            py.check_signals()?;
        }
    }
    Ok((codes.into_pyarray(py), known))
}

fn look_up(known: &Bound<'_, PyDict>, object: &Bound<'_, PyAny>) -> PyResult<i32> {
    if let Some(code) = known.get_item(object)? {
        return code.extract();
    }
    let code = known.len() as i32;
    known.set_item(object, code)?;
    Ok(code)
}

/// Runs `$body` on the slice of an int8, int16 or int32 array, the widths that categories use.
macro_rules! with_codes {
    ($array:ident, |$codes:ident| $body:expr) => {
        if let Ok(array) = $array.extract::<PyReadonlyArray1<'_, i32>>() {
            let $codes = array.as_slice()?;
            $body
        } else if let Ok(array) = $array.extract::<PyReadonlyArray1<'_, i8>>() {
            let $codes = array.as_slice()?;
            $body
        } else {
            let array = $array.extract::<PyReadonlyArray1<'_, i16>>()?;
            let $codes = array.as_slice()?;
            $body
        }
    };
}

#[pyfunction]
pub fn used_codes<'py>(codes: &Bound<'py, PyAny>, n_codes: usize) -> PyResult<Array<'py, bool>> {
    let used = with_codes!(codes, |codes| core::used_codes(codes, n_codes));
    Ok(used.map_err(to_python)?.into_pyarray(codes.py()))
}

#[pyfunction]
pub fn recode<'py>(
    codes: &Bound<'py, PyAny>,
    table: PyReadonlyArray1<'py, i32>,
) -> PyResult<Array<'py, i32>> {
    let recoded = with_codes!(codes, |codes| core::recode(codes, table.as_slice()?));
    Ok(recoded.map_err(to_python)?.into_pyarray(codes.py()))
}
