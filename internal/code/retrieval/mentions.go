package retrieval

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// scoreMentions sets the signals for files that the report names outright.
func (s *search) scoreMentions() {
	byBase := map[string][]int{}
	for i, f := range s.files {
		byBase[path.Base(f.Path)] = append(byBase[path.Base(f.Path)], i)
	}
	inFrame := map[string]bool{}
	traceback, weight := s.signal(Traceback), 1.0
	for _, f := range slices.Backward(s.report.frames) {
		inFrame[f.path] = true
		files := s.filesEndingIn(f.path, byBase)
		if len(files) != 1 {
			continue
		}
		file := files[0]
		line := s.lineOf(file, f)
		if s.point(file, line, weight); traceback[file] == 0 {
			traceback[file] = weight
			s.note(Traceback, file, fmt.Sprintf("in the traceback at line %d", line))
			if s.files[file].role == roleSource {
				weight = max(weight*0.7, 0.2)
			}
		}
	}
	for file, chunks := range s.pointedAt {
		s.traced[file] = maps.Clone(chunks)
	}
	named := s.signal(NamedPath)
	for _, word := range pathWord.FindAllString(s.report.text, -1) {
		if inFrame[word] {
			continue
		}
		files := s.filesEndingIn(word, byBase)
		for _, file := range files {
			named[file] = max(named[file], 1/float64(len(files)))
		}
		if file, ok := s.moduleNamed(word); ok && len(files) == 0 {
			// A report's reproduction imports modules that are not at fault.
			if named[file] = max(named[file], 0.2); s.report.isLookup() {
				named[file] = 1
			}
		}
	}
}

// filesEndingIn finds the files that a path from another machine, or from a link, may mean.
func (s *search) filesEndingIn(name string, byBase map[string][]int) (files []int) {
	parts := strings.FieldsFunc(name, func(r rune) bool { return r == '/' || r == '\\' })
	if len(parts) == 0 {
		return nil
	}
	installed := slices.ContainsFunc(parts, func(part string) bool { return dependencyFolders[part] || strings.HasPrefix(part, "python3") })
	best := 0
	for _, file := range byBase[parts[len(parts)-1]] {
		own := strings.Split(s.files[file].Path, "/")
		shared := 0
		for shared < min(len(own), len(parts)) && own[len(own)-1-shared] == parts[len(parts)-1-shared] {
			shared++
		}
		// A name alone does not make another project's utils.py ours.
		if shared == 1 && len(parts) > 1 && (len(own) > 1 || installed) {
			continue
		}
		score := 2 * shared
		if shared == len(own) {
			score++
		}
		if score > best {
			best, files = score, nil
		}
		if score == best {
			files = append(files, file)
		}
	}
	return files
}

// moduleNamed reads "pkg.module.Class.method" as the file that defines the most of it.
func (s *search) moduleNamed(word string) (int, bool) {
	parts := strings.Split(word, ".")
	for n := len(parts); n >= 1; n-- {
		file, ok := s.graph.dotted(strings.Join(parts[:n], "."))
		if !ok {
			continue
		}
		if n < len(parts) {
			if found := s.graph.lookup(file, parts[n]); found != nowhere {
				return found.file, true
			}
		}
		return file, n > 1
	}
	return 0, false
}

// lineOf trusts a frame's function over its number, which may come from another version of the file.
func (s *search) lineOf(file int, f frame) int {
	line := f.line
	for _, symbol := range s.files[file].Code.Symbols {
		if symbol.Short() != f.function {
			continue
		}
		if symbol.StartLine <= f.line && f.line <= symbol.EndLine {
			return f.line
		}
		if line == f.line || abs(symbol.NameLine-f.line) < abs(line-f.line) {
			line = symbol.NameLine
		}
	}
	return line
}

func abs(n int) int { return max(n, -n) }

// point marks the chunk at a line as one that should be shown.
func (s *search) point(file, line int, weight float64) {
	if len(s.files[file].Chunks) == 0 {
		return
	}
	if s.pointedAt[file] == nil {
		s.pointedAt[file] = map[int]float64{}
	}
	at := s.files[file].chunkAt(line)
	s.pointedAt[file][at] = max(s.pointedAt[file][at], weight)
}
