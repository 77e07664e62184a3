# Describes a fitted model, and answers questions about it. Each line of standard input is one
# call of a function below, and each answer is one line of JSON. Only base R is needed for that.

json <- function(x) {
  if (is.null(x)) return("null")
  if (is.matrix(x)) x <- lapply(seq_len(nrow(x)), function(i) unname(x[i, ]))
  if (is.list(x)) {
    items <- vapply(x, json, "")
    if (is.null(names(x))) return(paste0("[", paste(items, collapse = ","), "]"))
    return(paste0("{", paste(quoted(names(x)), items, sep = ":", collapse = ","), "}"))
  }
  if (is.factor(x)) x <- as.character(x)
  items <- if (is.character(x)) quoted(x) else if (is.logical(x)) tolower(x) else
    sub("Inf", "Infinity", sprintf("%.17g", as.double(x)))
  items[is.na(x)] <- "null"
  paste0("[", paste(items, collapse = ","), "]")
}

quoted <- function(texts) {
  distinct <- unique(texts)
  vapply(enc2utf8(distinct), function(text) {
    codes <- utf8ToInt(text)
    high <- codes > 65535
    units <- rbind(ifelse(high, 55296 + (codes - 65536) %/% 1024, codes), 56320 + codes %% 1024)
    paste0('"', paste(sprintf("\\u%04x", units[rbind(TRUE | high, high)]), collapse = ""), '"')
  }, "")[match(texts, distinct)]
}

# A part that names no column is given by its value.
tree <- function(e, depth = 0) {
  if (depth > 100) stop("a term chains more than 100 operations; compute it as a column")
  if (!length(setdiff(all.vars(e), c("pi", "T", "F")))) return(list(value = eval(e, baseenv())))
  if (is.name(e)) return(list(name = as.character(e)))
  name <- sub(".*::", "", deparse(e[[1]], backtick = FALSE)[1])
  if (name %in% c("cut", "factor", "log", "round", "scale")) {
    known <- list(cut = cut.default, factor = factor, log = function(x, base) 0,
                  round = function(x, digits) 0, scale = scale)
    e <- match.call(known[[name]], e)
  }
  list(call = name, keys = names(e)[-1],
       arguments = unname(lapply(as.list(e)[-1], tree, depth + 1)))
}

open_fit <- function(path) {
  fit <<- tryCatch(readRDS(path), error = function(e) {
    stop("it is no .rds file; write it with saveRDS(fit, file)")
  })
  kind <<- class(fit)[1]
  if (inherits(fit, "glmnet")) kind <<- if (kind == "relaxed") kind else "glmnet"
  packages <- list(glm = "splines", lrm = c("splines", "rms"), multinom = c("splines", "nnet"),
                   glmnet = "glmnet", cv.glmnet = "glmnet")[[kind]]
  if (is.null(packages)) {
    stop("it holds a ", kind, "; save a glm, lrm, glmnet, cv.glmnet or multinom")
  }
  if (kind == "glm" && any(c("lsp", "pol", "rcs") %in% all.names(terms(fit)))) {
    packages <- c(packages, "rms")
  }
  for (package in packages) {
    if (!suppressPackageStartupMessages(require(package, character.only = TRUE, quietly = TRUE))) {
      stop("it needs the R package ", package, "; install that in R")
    }
  }
  kind
}

require_logit <- function(family) {
  if (!family$family %in% c("binomial", "quasibinomial") || family$link != "logit") {
    stop("it has the family ", family$family, " and the link ", family$link,
         "; fit it with binomial and logit")
  }
}

describe_formula <- function() {
  layout <- delete.response(terms(fit))
  written <- as.list(attr(layout, "variables"))[-1]
  variables <<- if (is.null(attr(layout, "predvars"))) written else
    as.list(attr(layout, "predvars"))[-1]
  labels <- vapply(written, function(e) paste(deparse(e, 500L), collapse = " "), "")
  types <- attr(terms(fit), "dataClasses")
  described <- lapply(seq_along(variables), function(i) {
    label <- labels[i]
    found <- list(label = label, tree = tree(variables[[i]]))
    if (kind == "lrm") return(c(found, lrm_variable(i, attr(layout, "offset"))))
    levels <- if (identical(unname(types[label]), "logical")) c(FALSE, TRUE) else fit$xlevels[[label]]
    if (is.null(levels)) return(found)
    coded <- factor(levels, levels, exclude = NULL)
    contrasts(coded, if (is.matrix(fit$contrasts[[label]])) ncol(fit$contrasts[[label]]) else
      length(levels) - 1) <- fit$contrasts[[label]]
    c(found, list(levels = levels, contrasts = contrasts(coded)))
  })
  weights <- coef(fit)
  classes <- fit$lev
  own <- NULL
  if (kind == "glm") {
    require_logit(fit$family)
    outcome <- fit$model[[1]]
    if (is.null(outcome)) outcome <- try(eval(formula(fit)[[2]], fit$data), silent = TRUE)
    classes <- if (is.logical(outcome)) c(FALSE, TRUE) else if (nlevels(outcome) == 2) levels(outcome)
    if (is.data.frame(fit$data)) {
      own <- as.data.frame(fit$data)
      used <- intersect(names(own), c(all.vars(layout), all.vars(fit$call$offset)))
      own <- as.list(head(own[used], 10000))
    }
  } else if (kind == "lrm") {
    if (fit$non.slopes > 1) stop("its outcome has more than two ordered levels; fit two")
    classes <- names(fit$freq)
  } else if (is.null(classes)) {
    classes <- fit$lab
  }
  list(variables = described, terms = if (length(attr(layout, "factors"))) t(attr(layout, "factors")),
       intercept = kind == "lrm" || attr(layout, "intercept") == 1, offsets = attr(layout, "offset"),
       offset = if (!is.null(fit$call$offset)) tree(fit$call$offset),
       weights = rbind(weights), classes = classes, data = own,
       target = if (is.name(terms(fit)[[2]]) && (kind != "glm" || all(fit$y %in% 0:1))) as.character(terms(fit)[[2]]),
       covariance = tryCatch(as.matrix(vcov(fit)), error = function(e) NULL))
}

# rms keeps each variable's knots or levels in its Design, in order and without the offsets.
lrm_variable <- function(i, offsets) {
  if (i %in% offsets) return(NULL)
  design <- fit$Design
  place <- which(design$assume != "interaction")[i - sum(offsets < i)]
  if ("%ia%" %in% all.names(terms(fit))) stop("it uses %ia%; write the interaction with *")
  parms <- design$parms[[design$name[place]]]
  if (design$assume[place] == "scored") stop("it has an ordered factor; make that a plain one")
  if (design$assume[place] != "category") {
    flag <- paste0(design$name[place], "TRUE") %in% design$mmcolnames
    return(list(parms = parms, is_flag = flag))
  }
  list(levels = as.character(parms), contrasts = contr.treatment(length(parms)))
}

spline_basis <- function(i, x, knots = NULL) {
  if (!is.null(knots)) {
    return(Hmisc::rcspline.eval(x, knots = knots, inclx = TRUE))
  }
  call <- variables[[i]]
  call[[2]] <- x
  basis <- eval(call)
  matrix(basis, nrow(basis))
}

describe_glmnet <- function(lambda) {
  path <- if (kind == "cv.glmnet") fit$glmnet.fit else fit
  if (inherits(path, "glmnetfit")) require_logit(path$family) else
    if (!inherits(path, c("lognet", "multnet"))) {
      stop("it is a ", class(path)[1], "; fit it with the family binomial or multinomial")
    }
  if (is.null(lambda)) lambda <- if (kind == "cv.glmnet") "lambda.1se" else path$lambda
  if (length(lambda) > 1 || (is.character(lambda) && kind != "cv.glmnet")) {
    stop("it holds a path of penalties; choose one by its number with penalty (--penalty)")
  }
  penalty <<- if (is.character(lambda)) fit[[lambda]] else lambda
  fit <<- path
  weights <- coef(path, s = penalty)
  weights <- t(as.matrix(if (is.list(weights)) do.call(cbind, weights) else weights))
  list(names = colnames(weights)[-1], weights = weights, classes = path$classnames,
       has_offset = path$offset, penalty = penalty)
}

# rms leaves an offset out of its predictions for new rows, so that is added to its own design.
predict_lrm <- function(rows) {
  offsets <- variables[attr(delete.response(terms(fit)), "offset")]
  if (!length(offsets)) return(predict(fit, rows, type = "fitted"))
  plogis(cbind(1, predict(fit, rows, type = "x")) %*% coef(fit) +
           Reduce(`+`, lapply(offsets, eval, rows)))
}

# Levels arrive as text, which `relevel` refuses. `predict` puts them in the fit's order anyway.
relevel <- function(x, ...) x

probabilities <- function(columns, offset = NULL) {
  rows <- as.data.frame(columns, check.names = FALSE, stringsAsFactors = FALSE)
  names(rows) <- names(columns)
  answer <- switch(kind,
    glm = predict(fit, rows, type = "response"),
    lrm = predict_lrm(rows),
    multinom = predict(fit, rows, type = "probs"),
    predict(fit, as.matrix(rows), s = penalty, type = "response", newoffset = offset))
  answer <- matrix(answer, nrow(rows))
  # `predict` overlooks a missing value in a term with no coefficient. The fit left such rows out.
  if (kind == "glm" && anyNA(coef(fit))) {
    frame <- model.frame(delete.response(terms(fit)), rows, na.action = na.pass)
    answer[!complete.cases(frame), ] <- NA
  }
  answer
}

input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  answer <- tryCatch(
    json(list(result = suppressMessages(suppressWarnings(eval(parse(text = line), globalenv()))))),
    error = function(e) json(list(error = conditionMessage(e))))
  cat("\nlogit2code:", answer, "\n", sep = "")
  flush(stdout())
}
