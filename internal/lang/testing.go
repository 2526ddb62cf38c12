package lang

// Testing is how a language's tests are recognised, run, read and protected.
type Testing interface{}
