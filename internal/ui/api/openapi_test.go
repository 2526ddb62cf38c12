package api

import (
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"
	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

var update = flag.Bool("update", false, "write openapi.json from the routes")

type object = map[string]any

var pathParameters = map[string]string{
	"run":     "A run's id, any unique prefix of it, or `last`.",
	"ref":     "A reference from an event.",
	"batch":   "A batch's id, any unique prefix of it, or `last`.",
	"sandbox": "An app sandbox's id, any unique prefix of it, or `last`.",
}

func TestTheDescriptionIsWhatTheRoutesAndTheirTypesSay(t *testing.T) {
	encoded, err := json.MarshalIndent(describe(t, (&server{}).routes()), "", "  ")
	require.NoError(t, err)
	generated := strings.ReplaceAll(string(encoded), "#/$defs/", "#/components/schemas/") + "\n"
	if *update {
		require.NoError(t, os.WriteFile("openapi.json", []byte(generated), 0o644))
		return
	}
	require.Equal(t, generated, string(description), "openapi.json is out of date: run `make web`")
}

func describe(t *testing.T, routes []route) object {
	types := &schemas{T: t, defined: jsonschema.Definitions{}, named: map[string]reflect.Type{}}
	paths := map[string]object{}
	for _, r := range routes {
		parameters := []object{}
		for _, name := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(r.path, -1) {
			require.Contains(t, pathParameters, name[1])
			parameters = append(parameters, object{"name": name[1], "in": "path", "required": true, "description": pathParameters[name[1]], "schema": object{"type": "string"}})
		}
		for _, p := range r.query {
			parameters = append(parameters, object{"name": p.name, "in": "query", "description": p.meaning, "schema": object{"type": "string"}})
		}
		operation := object{
			"operationId": r.name, "summary": r.summary, "x-role": r.role, "parameters": parameters,
			"responses": object{
				strconv.Itoa(r.status): object{"description": http.StatusText(r.status), "content": types.content(r.media, r.response)},
				"default":              object{"$ref": "#/components/responses/Refusal"},
			},
		}
		if r.body != nil {
			operation["requestBody"] = object{"required": true, "content": types.content(jsonMedia, r.body)}
		}
		if paths[r.path] == nil {
			paths[r.path] = object{}
		}
		paths[r.path][strings.ToLower(r.method)] = operation
	}
	return object{
		"openapi":  "3.1.0",
		"info":     object{"title": "HydraNet", "version": strconv.Itoa(contract.Version), "description": "The API of `hydra serve`. `x-role` is the least role that an operation needs."},
		"security": []object{{"token": []string{}}},
		"paths":    paths,
		"components": object{
			"securitySchemes": object{"token": object{"type": "http", "scheme": "bearer", "description": "From `hydra dashboard-token`."}},
			"responses":       object{"Refusal": object{"description": "The cause and the remedy.", "content": types.content(jsonMedia, reflect.TypeFor[Problem]())}},
			"schemas":         types.defined,
		},
	}
}

type schemas struct {
	*testing.T
	defined jsonschema.Definitions
	named   map[string]reflect.Type
}

func (s *schemas) content(media string, of reflect.Type) object {
	if of == nil {
		return object{media: object{}}
	}
	reflector := jsonschema.Reflector{Anonymous: true, Mapper: s.enumeration, Namer: s.name}
	schema := reflector.ReflectFromType(of)
	for name, defined := range schema.Definitions {
		// The contract's lists are stored as they were made, and Go writes one that was never made as null.
		for _, field := range defined.Required {
			if property, _ := defined.Properties.Get(field); property.Type == "array" && s.named[name].PkgPath() == reflect.TypeFor[contract.Event]().PkgPath() {
				defined.Properties.Set(field, &jsonschema.Schema{OneOf: []*jsonschema.Schema{property, {Type: "null"}}})
			}
		}
	}
	maps.Copy(s.defined, schema.Definitions)
	schema.Definitions, schema.Version = nil, ""
	return object{media: object{"schema": schema}}
}

func (s *schemas) name(of reflect.Type) string {
	if of.Kind() == reflect.Struct && of.Name() != "" {
		if other, taken := s.named[of.Name()]; taken {
			require.Equal(s, other.String(), of.String(), "two types of the API have one name")
		}
		s.named[of.Name()] = of
	}
	return of.Name()
}

// enumeration lists a string type's constants, which only its package's source knows.
func (s *schemas) enumeration(of reflect.Type) *jsonschema.Schema {
	dir, ours := strings.CutPrefix(of.PkgPath(), "hydranet/")
	if !ours || of.Kind() != reflect.String {
		return nil
	}
	var values []any
	if of == reflect.TypeFor[contract.Verdict]() {
		values = append(values, "") // of a run that is open
	}
	files, err := filepath.Glob(filepath.Join("../../..", dir, "*.go"))
	require.NoError(s, err)
	for _, path := range files {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
		require.NoError(s, err)
		for node := range ast.Preorder(file) {
			if spec, is := node.(*ast.ValueSpec); is && len(spec.Values) == 1 {
				kind, _ := spec.Type.(*ast.Ident)
				if literal, is := spec.Values[0].(*ast.BasicLit); is && kind != nil && kind.Name == of.Name() {
					values = append(values, strings.Trim(literal.Value, `"`))
				}
			}
		}
	}
	return &jsonschema.Schema{Type: "string", Enum: values}
}
