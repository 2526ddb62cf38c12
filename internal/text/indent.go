package text

import "strings"

// Indent returns the spaces and tabs that a line begins with.
func Indent(line string) string { return line[:len(line)-len(strings.TrimLeft(line, " \t"))] }
