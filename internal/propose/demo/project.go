package demo

import (
	"context"
	"io/fs"
	"os"

	"hydranet/examples"
	"hydranet/internal/code/workspace"
	"hydranet/internal/fault"
)

// Example is the project that the scripted model knows.
const Example = "receipt"

// Create makes a git repository at dir from a bundled example.
func Create(ctx context.Context, example, dir string) error {
	project, err := fs.Sub(examples.Projects, example)
	if err == nil {
		_, err = fs.Stat(project, "ISSUE.md")
	}
	if err != nil {
		return fault.New("there is no example %q", example).Remedy("choose receipt, median or duration")
	}
	if err := os.CopyFS(dir, project); err != nil {
		return err
	}
	return workspace.Init(ctx, dir, "Add the "+example+" example, with its bug")
}
