package sample

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"hydranet/internal/contract"
	"hydranet/internal/propose/edit"
	"hydranet/internal/propose/model"
)

var fenced = regexp.MustCompile("(?ms)^[ \t]*```([^\n`]*)\n(.*?)^[ \t]*```")

// stuttered is a fence that is opened several times.
var stuttered = regexp.MustCompile("(?m)^([ \t]*```\\w+[ \t]*\n){2,}")

// Usable returns the part of a reply that can be read. Of one that was cut off, that is its finished blocks of code:
// a small model often talks on after them.
func Usable(reply model.Reply) string {
	if reply.Flaw == "" {
		return reply.Content
	} else if found := fenced.FindAllStringIndex(reply.Content, -1); reply.Flaw == model.FlawCutOff && found != nil {
		return reply.Content[:found[len(found)-1][1]]
	}
	return ""
}

// Blocks reads the edits in a sample's reply. A reply that talks has none, and wants a conversation: it has commands
// to run, or no code at all.
func (b Brief) Blocks(ctx context.Context, line contract.Line, reply string) (blocks []edit.Block, talks bool) {
	shown, reply := b.shown(line), stuttered.ReplaceAllString(reply, "$1")
	parsed, _ := edit.ParseReply(reply)
	if len(parsed.Commands) > 0 {
		return nil, true
	}
	if slices.ContainsFunc(parsed.Blocks, func(block edit.Block) bool { return !block.Rewrite && block.Path != "" }) {
		return parsed.Blocks, false
	}
	pieces := []string{unfenced(reply, b.Functions)}
	if found := fenced.FindAllStringSubmatch(reply, -1); found != nil {
		pieces = nil
		for _, match := range found {
			pieces = append(pieces, match[2])
		}
	}
	// A model that quotes the faulty function gives the corrected one after it.
	placed := map[target]bool{}
	for _, piece := range slices.Backward(pieces) {
		blocks = append(blocks, b.place(ctx, shown, piece, placed)...)
	}
	if len(blocks) == 0 {
		blocks = parsed.Blocks
	}
	return blocks, len(blocks) == 0 && strings.TrimSpace(strings.Join(pieces, "")) == ""
}

// unfenced finds the code in a reply without a fence: from the first line that begins as a suspect does, to
// the first one after it that reads as a sentence.
func unfenced(reply string, suspects []Function) string {
	lines := strings.Split(reply, "\n")
	start := slices.IndexFunc(lines, func(line string) bool {
		// It may lack modifiers, such as "pub".
		head, _, _ := strings.Cut(strings.TrimSpace(line), "(")
		return slices.ContainsFunc(suspects, func(f Function) bool {
			return f.Opening != "" && strings.HasPrefix(strings.TrimSpace(line), f.Opening) || strings.Contains(head, " ") && strings.HasSuffix(f.Opening, " "+head)
		})
	})
	if start < 0 {
		return ""
	}
	for start > 0 && !sentence.MatchString(lines[start-1]) {
		start--
	}
	if end := slices.IndexFunc(lines[start:], sentence.MatchString); end >= 0 {
		return strings.Join(lines[start:start+end], "\n")
	}
	return strings.Join(lines[start:], "\n")
}

var sentence = regexp.MustCompile(`^[*_]*[A-Z][a-z']*([ ,]+[^ =(]|[.:!*]+(\s*$| +[A-Z]))`)

func short(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

// target is a suspect, by its position, or else its namesake of the other kind: method or plain function.
type target struct {
	suspect int
	unlike  bool
}

// place gives each definition in a piece of code the suspect of its name, a shown one before any other. What has no
// such namesake is a helper, and goes with the first that has. A piece without any is only an example.
func (b Brief) place(ctx context.Context, shown []Function, piece string, placed map[target]bool) (blocks []edit.Block) {
	definitions, _ := edit.Definitions(ctx, shown[0].Path, piece)
	suspects, helpers, imports := slices.Concat(shown, b.Functions), "", ""
	for _, d := range definitions {
		named := func(f Function) bool { return slices.Contains(d.Names, short(f.Name)) }
		// A method and the function that wraps it often share a name.
		at := slices.IndexFunc(suspects, func(f Function) bool { return named(f) && (len(d.Names) > 1 || edit.HasReceiver(f.Header) == d.Method) })
		unlike := at < 0
		if unlike {
			at = slices.IndexFunc(suspects, named)
		}
		if key := (target{at, unlike}); at >= 0 && !placed[key] {
			placed[key] = true
			blocks = append(blocks, edit.Block{Path: suspects[at].Path, Replace: strings.Join(d.Imports, "") + d.Code, Rewrite: true, Symbol: suspects[at].Name, Line: suspects[at].Line})
		} else if at < 0 && !isExample(d.Names[0]) {
			helpers, imports = helpers+d.Code, imports+strings.Join(d.Imports, "")
		}
	}
	// Later lines go first, so that no edit moves the next one's function.
	slices.SortStableFunc(blocks, func(a, b edit.Block) int { return b.Line - a.Line })
	if last := len(blocks) - 1; last >= 0 {
		blocks[last].Replace = imports + helpers + blocks[last].Replace
	}
	return blocks
}

func isExample(name string) bool {
	return name == "main" || strings.HasPrefix(strings.ToLower(name), "test")
}
