package retrieval

import (
	"bytes"
	"slices"

	"hydranet/internal/lang/structure"
)

// plainLines is the size from which text outside any function is cut, at the next blank line.
const plainLines = 30

// chunk is the unit that is matched and shown: a whole function, or a stretch of what lies between
// functions. The chunks of a file are in order, never overlap, and leave out only blank lines.
type chunk struct {
	Start, End int
	// Symbol is the function that the chunk is, or the class that it lies in, or -1.
	Symbol int
	Words  int
	// Tables are the names that it may use as SQL tables.
	Tables []term
	// Routes are the paths of HTTP that it serves or asks for.
	Routes []route
}

func cutChunks(symbols []structure.Symbol, lines [][]byte) []chunk {
	// owner holds, for each line, the outermost function or else the innermost class.
	owner := slices.Repeat([]int{-1}, len(lines)+1)
	isLeaf := func(symbol int) bool { return symbol >= 0 && symbols[symbol].Kind != structure.Class }
	for i, s := range symbols {
		end := min(s.EndLine, len(lines))
		if s.Kind == structure.Variable || s.StartLine > end {
			continue
		}
		mine, start := i, s.StartLine
		if isLeaf(owner[start]) { // nested, or sharing a line with its neighbour
			mine = owner[start]
		}
		for start > 1 && !isLeaf(owner[start-1]) && isComment(lines[start-2]) {
			start--
		}
		for line := start; line <= end; line++ {
			owner[line] = mine
		}
	}
	var chunks []chunk
	for line := 1; line <= len(lines); line++ {
		if len(bytes.TrimSpace(lines[line-1])) == 0 {
			continue
		}
		if n := len(chunks) - 1; n >= 0 && chunks[n].Symbol == owner[line] {
			size, afterBlank := line-chunks[n].Start, chunks[n].End < line-1
			if isLeaf(owner[line]) || size < plainLines || size < 2*plainLines && !afterBlank {
				chunks[n].End = line
				continue
			}
		}
		chunks = append(chunks, chunk{Start: line, End: line, Symbol: owner[line]})
	}
	return chunks
}

func isComment(line []byte) bool {
	line = bytes.TrimSpace(line)
	return len(line) > 0 && (line[0] == '#' || line[0] == '*' || bytes.HasPrefix(line, []byte("//")) || bytes.HasPrefix(line, []byte("/*")))
}
