# Prints the seconds to fit, predict and prune with rpart, then its leaves and its test predictions.
# Arguments: a file of doubles (columns, target, weights), its rows, the training rows, the method,
# the depth, the folds, and the positions of any factors.
library(rpart)
arguments <- commandArgs(trailingOnly = TRUE)
path <- arguments[1]
method <- arguments[4]
numbers <- as.integer(arguments[-c(1, 4)])
train <- seq_len(numbers[2])
folds <- numbers[4]

cells <- matrix(readBin(path, "double", file.size(path) / 8), nrow = numbers[1])
weights <- cells[train, ncol(cells)]
table <- as.data.frame(cells[, -ncol(cells)])
names(table)[ncol(table)] <- "y"
for (j in c(numbers[-(1:4)], if (method != "anova") ncol(table))) table[[j]] <- factor(table[[j]])
training <- table[train, ]
test <- table[-train, ]

seconds <- function(call) {
  times <- c()
  while (sum(times) < 0.5) {
    start <- Sys.time()
    call()
    times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
  }
  median(times)
}

control <- rpart.control(
  cp = 0, minsplit = 2, minbucket = 1, maxdepth = numbers[3], xval = folds,
  maxcompete = 0, maxsurrogate = 0
)
set.seed(0)
fitting <- seconds(function() {
  tree <<- rpart(y ~ ., training, weights, control = control, parms = list(split = method))
})
pruning <- seconds(function() prune(tree, cp = median(tree$cptable[, "CP"])))
if (folds > 0) tree <- prune(tree, cp = tree$cptable[which.min(tree$cptable[, "xerror"]), "CP"])
predicting <- seconds(function() {
  predicted <<- predict(tree, test, type = if (method == "anova") "vector" else "class")
})
cat(fitting, predicting, pruning, sum(tree$frame$var == "<leaf>"), as.character(predicted))
