package lang

// Toolchain is how a language's projects are found, installed and built.
type Toolchain interface{}

// Project is one part of a repository that is installed and tested as a whole.
type Project struct {
	// Language is empty for a project that only a Makefile describes.
	Language string `json:"language,omitempty"`
	// Dir is its folder, from the repository's root. The root itself is ".".
	Dir string `json:"dir"`
	// Names are those by which other projects depend on it.
	Names []string `json:"names,omitempty"`
	// Suite runs all its tests, from the repository's root: "cd DIR && COMMAND" unless Dir is the root.
	// It is empty if there are none.
	Suite string `json:"suite,omitempty"`
}
