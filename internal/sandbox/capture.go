package sandbox

import (
	"bytes"
	"fmt"
	"strings"
	"sync"
)

// clip keeps the head and the tail of whatever is written to it, in bounded memory.
type clip struct {
	limit      int
	head, tail []byte
	total      int64
	// live, if set, gets what is added to the head.
	live func([]byte)
}

func (c *clip) write(p []byte) {
	c.total += int64(len(p))
	n := min(len(p), c.limit/2-len(c.head))
	if c.live != nil && n > 0 {
		c.live(p[:n])
	}
	c.head, p = append(c.head, p[:n]...), p[n:]
	keep := c.limit - c.limit/2
	// The tail may grow to twice its size, so that it is not moved on every write.
	if c.tail = append(c.tail, p[max(0, len(p)-keep):]...); len(c.tail) > 2*keep {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-keep:]...)
	}
}

func (c *clip) truncated() bool { return c.total > int64(c.limit) }

func (c *clip) String() string {
	if !c.truncated() {
		return string(c.head) + string(c.tail)
	}
	tail := c.tail[len(c.tail)-(c.limit-c.limit/2):]
	return fmt.Sprintf("%s\n[... %d bytes omitted ...]\n%s",
		strings.ToValidUTF8(string(c.head), ""), c.total-int64(c.limit), strings.ToValidUTF8(string(tail), ""))
}

// Clip bounds text to about limit bytes in the way that a command's output is bounded.
func Clip(text string, limit int) string {
	c := clip{limit: limit}
	c.write([]byte(text))
	return c.String()
}

// maxFacts bounds the line that follows a mark.
const maxFacts = 128

// stream splits one of the sandbox's endless output streams into commands, at the mark that ends each.
// Write never blocks on a reader, so a flood cannot delay a timeout.
type stream struct {
	mu      sync.Mutex
	mark    []byte // nil between commands, when output is dropped
	pending []byte // might be the start of the mark
	kept    clip
	facts   chan string
}

// expect starts a command. The channel yields the line that follows its mark.
func (s *stream) expect(mark string, limit int, live func([]byte)) <-chan string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.mark, s.pending, s.kept, s.facts = []byte(mark), s.pending[:0], clip{limit: limit, live: live}, make(chan string, 1)
	return s.facts
}

func (s *stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.mark == nil {
		return len(p), nil
	}
	s.pending = append(s.pending, p...)
	at := bytes.Index(s.pending, s.mark)
	if at < 0 {
		held := min(len(s.pending), len(s.mark)-1)
		for !bytes.HasSuffix(s.pending, s.mark[:held]) {
			held--
		}
		s.release(len(s.pending) - held)
		return len(p), nil
	}
	s.release(at)
	line, _, complete := bytes.Cut(s.pending[len(s.mark):], []byte("\n"))
	if complete || len(line) > maxFacts {
		s.facts <- string(line)
		s.mark, s.pending = nil, s.pending[:0]
	}
	return len(p), nil
}

func (s *stream) release(n int) {
	s.kept.write(s.pending[:n])
	s.pending = append(s.pending[:0], s.pending[n:]...)
}

// finish ends the command, whether or not its mark came.
func (s *stream) finish() (text string, truncated bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.release(len(s.pending))
	text, truncated = s.kept.String(), s.kept.truncated()
	s.mark, s.kept = nil, clip{}
	return text, truncated
}
