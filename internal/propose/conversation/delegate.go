package conversation

import (
	"cmp"
	"slices"
	"strings"
)

// agentRoom stands for the window of an outside agent, which manages its own. It keeps a task within what a command
// line can hold.
const agentRoom Room = 60_000

// Delegate writes an outside agent's task. whole is for one that starts afresh, and news for one that remembers its
// conversation, and the first heard instructions with it.
func Delegate(task Task, notes, instructions []string, heard int) (whole, news string) {
	task.Outside, task.Small = true, false
	var told []string
	for _, note := range notes {
		told = append(told, Clip(note, agentRoom.Output()))
	}
	with := func(start []string, instructions []string) string {
		parts := slices.Concat(start, told)
		for _, instruction := range instructions {
			parts = append(parts, Instruction(instruction).Content)
		}
		return strings.Join(parts, "\n\n")
	}
	return with([]string{Open(task, agentRoom)[1].Content}, instructions) + "\n", cmp.Or(with(nil, instructions[heard:]), render("go_on", nil))
}

// Interrupted tells an outside agent that its process was lost.
func Interrupted(diff string) string {
	return render("interrupted", Clip(strings.TrimSpace(diff), agentRoom.Output()))
}
