package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"hydranet/internal/sandbox/environment"
	"hydranet/internal/ui/view"
)

func (a *app) sandboxBuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "build [python|node|go|desktop]...", Short: "Build hydra's Docker images",
		Long: "Build hydra's Docker images, those of the three languages unless some are named. A run builds what it needs by itself.\n" +
			"The desktop, for apps, is a layer over the images of Node and Python.",
		Example: "  hydra sandbox build python",
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var languages []environment.Language
		for _, arg := range args {
			if arg == "desktop" {
				continue
			}
			at := slices.IndexFunc(environment.Languages, func(l environment.Language) bool { return strings.EqualFold(string(l), arg) })
			if at < 0 {
				return fmt.Errorf("there is no image called %q\n  name python, node, go or desktop", arg)
			}
			languages = append(languages, environment.Languages[at])
		}
		if len(args) == 0 {
			languages = environment.Languages
		}
		service, err := a.service()
		if err != nil {
			return err
		}
		var images []environment.Image
		for _, language := range languages {
			image, err := service.BuildImage(cmd.Context(), language, a.progress)
			if err != nil {
				return err
			}
			images = append(images, image)
		}
		if slices.Contains(args, "desktop") {
			desktops, err := service.BuildDesktops(cmd.Context(), a.progress)
			if images = append(images, desktops...); err != nil {
				return err
			}
		}
		if a.json {
			return a.emit(map[string]any{"images": images})
		}
		for _, image := range images {
			fmt.Fprintf(a.stdout, "%s  %s  %s\n", image.Name, image.ID, view.Safe(image.Tools))
		}
		return nil
	}
	return cmd
}
