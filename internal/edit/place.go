package edit

import (
	"bytes"
	"iter"
	"regexp"
)

func nowhere() *Refusal {
	return malformed("", "Your reply shows code but does not say where it goes. If you are done, say so without any code.")
}

const definesName = `(?m)^[ \t]*(?:export\s+(?:default\s+)?)?(?:async\s+)?(?:def|class|function\*?|func(?: \([^)]*\))?)\s+`

var firstName = regexp.MustCompile(definesName + `(\w+)`)

// Place gives each block without a path the one file that holds the namesake of its first definition. Small
// models often send a corrected function and nothing else. files yields paths and contents.
func Place(blocks []Block, files iter.Seq2[string, []byte]) error {
	for i := range blocks {
		b := &blocks[i]
		if b.Path != "" {
			continue
		}
		name := firstName.FindStringSubmatch(b.Replace)
		if name == nil {
			return nowhere()
		}
		namesake := regexp.MustCompile(definesName + name[1] + `\b`)
		for path, content := range files {
			if !bytes.Contains(content, []byte(name[1])) || !namesake.Match(content) {
				continue
			}
			if b.Path != "" {
				return malformed("", "Both "+b.Path+" and "+path+" define "+name[1]+". Name the file that you mean.")
			}
			b.Path = path
		}
		if b.Path == "" {
			return nowhere()
		}
	}
	return nil
}
