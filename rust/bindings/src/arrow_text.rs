//! Borrows a column of strings through the Arrow C stream interface, which polars and pyarrow both
//! offer without a copy: <https://arrow.apache.org/docs/format/CStreamInterface.html>.
//!
//! The producer is trusted to give buffers of the sizes that it states. Offsets within them are
//! checked.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::zeroed;

use billhook_core::data::text::{Layout, TextChunk};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

#[repr(C)]
struct Schema {
    format: *const c_char,
    name_and_metadata: [*const c_char; 2],
    flags_and_n_children: [i64; 2],
    children_and_dictionary: [*mut c_void; 2],
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

#[repr(C)]
struct Array {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const u8,
    children_and_dictionary: [*mut c_void; 2],
    release: Option<unsafe extern "C" fn(*mut Self)>,
    private_data: *mut c_void,
}

#[repr(C)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Self, *mut Schema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Self, *mut Array) -> c_int>,
    get_last_error: *const c_void,
    release: *const c_void,
    private_data: *mut c_void,
}

impl Drop for Schema {
    fn drop(&mut self) {
        // SAFETY: the consumer owns what a stream hands out, and releases it once.
        self.release.inspect(|release| unsafe { release(self) });
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: as for the schema.
        self.release.inspect(|release| unsafe { release(self) });
    }
}

pub struct ArrowText {
    layout: Layout,
    arrays: Vec<Array>,
}

impl ArrowText {
    pub fn read(column: &Bound<'_, PyAny>) -> PyResult<Self> {
        let unreadable = || PyValueError::new_err("the column is not a readable stream of text");
        let capsule = column.call_method0("__arrow_c_stream__")?.cast_into::<PyCapsule>()?;
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?.cast::<Stream>();
        // SAFETY: a capsule of this name holds a stream, and keeps it until the capsule is dropped.
        // Zeroed, `Schema` and `Array` are valid and count as released. A schema that was filled
        // in has a format string.
        unsafe {
            let Stream { get_schema: Some(get_schema), get_next: Some(get_next), release, .. } =
                stream.read()
            else {
                return Err(unreadable());
            };
            let mut schema: Schema = zeroed();
            if release.is_null() || get_schema(stream.as_ptr(), &mut schema) != 0 {
                return Err(unreadable());
            }
            let layout = match CStr::from_ptr(schema.format).to_bytes() {
                b"u" | b"z" => Layout::Offsets32,
                b"U" | b"Z" => Layout::Offsets64,
                b"vu" | b"vz" => Layout::Views,
                _ => return Err(unreadable()),
            };
            let mut arrays = Vec::new();
            loop {
                let mut array: Array = zeroed();
                if get_next(stream.as_ptr(), &mut array) != 0 {
                    return Err(unreadable());
                } else if array.release.is_none() {
                    return Ok(Self { layout, arrays });
                } else if array.length > 0 {
                    arrays.push(array);
                }
            }
        }
    }

    pub fn chunks(&self) -> Vec<TextChunk<'_>> {
        self.arrays.iter().map(|array| array.chunk(self.layout)).collect()
    }
}

impl Array {
    fn chunk(&self, layout: Layout) -> TextChunk<'_> {
        let (start, end) = (self.offset as usize, (self.offset + self.length) as usize);
        let n_buffers = self.n_buffers as usize;
        let buffer = |at: usize, len: usize| {
            assert!(at < n_buffers, "an Arrow array lacks a buffer");
            // SAFETY: `at` is within the list of buffers, each length below is the one that the
            // format gives that buffer, and buffers live until the array is released.
            unsafe {
                let bytes = *self.buffers.add(at);
                if bytes.is_null() { &[][..] } else { std::slice::from_raw_parts(bytes, len) }
            }
        };
        let validity = if self.null_count == 0 { &[] } else { buffer(0, end.div_ceil(8)) };
        let buffers = if let Layout::Views = layout {
            let (sizes, _) = buffer(n_buffers - 1, 8 * (n_buffers - 3)).as_chunks();
            let data =
                (2..).zip(sizes).map(|(at, &size)| buffer(at, u64::from_ne_bytes(size) as _));
            std::iter::once(buffer(1, 16 * end)).chain(data).collect()
        } else {
            let offsets = buffer(1, layout.width() * (end + 1));
            vec![offsets, buffer(2, layout.offset(offsets, end))]
        };
        TextChunk { layout, rows: start..end, validity, buffers }
    }
}
