package evidence

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync"
	"syscall"

	"hydranet/internal/text"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var compiled = sync.OnceValue(func() *jsonschema.Schema {
	document, _ := jsonschema.UnmarshalJSON(strings.NewReader(Schema)) // embedded, and compiled by every test
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	_ = compiler.AddResource("urn:hydra:sandbox_smoke:v1", document)
	return compiler.MustCompile("urn:hydra:sandbox_smoke:v1")
})

var errTooLarge = errors.New("it is too large")

// ReadFile reads a regular file of bounded size. A pipe in its place would hang a gate, so opening never waits.
func ReadFile(open func(string, int, fs.FileMode) (*os.File, error), name string, limit int64) ([]byte, error) {
	f, err := open(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, errors.New("it is not a regular file"))
	}
	content, err := io.ReadAll(io.LimitReader(f, limit+1))
	if int64(len(content)) > limit {
		return nil, errTooLarge
	}
	return content, err
}

// parse returns the evidence in raw, or what keeps it from being evidence.
func parse(raw []byte, secrets Secrets) (Evidence, *Block) {
	var e Evidence
	content, err := text.Decode(raw)
	if err != nil {
		return e, block(Malformed, "the file is not text")
	}
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(content))
	if err != nil {
		return e, block(Malformed, "the file is not one JSON value: %s", err)
	}
	// Secrets come first, so that no later message can quote one.
	if found := scan(json.NewDecoder(strings.NewReader(content)), "", secrets); found != nil {
		return e, found
	}
	object, _ := document.(map[string]any)
	if version, named := object["schema"].(string); named && version != Format {
		return e, block(UnknownVersion, "its format is %.60q, and this hydra reads %s", version, Format)
	}
	if err = compiled().Validate(document); err == nil {
		err = json.Unmarshal([]byte(content), &e)
	}
	if err != nil {
		_, details, _ := strings.Cut(err.Error(), "\n- ")
		return e, block(Malformed, "it does not follow the schema: %.600s", strings.Join(strings.Fields(cmp.Or(details, err.Error())), " "))
	}
	return e, nil
}

// scan walks one value of valid JSON. It finds secrets behind any escaping, and a repeated key, of which two
// readers could believe different values.
func scan(decoder *json.Decoder, key string, secrets Secrets) *Block {
	decoder.UseNumber()
	token, _ := decoder.Token()
	if text, isText := token.(string); isText {
		if found := cmp.Or(secrets.inText(text), secrets.inText(key+"="+text)); found != "" {
			return block(Secret, "the field %.60q holds %s", key, found)
		}
	}
	if _, nested := token.(json.Delim); !nested {
		return nil
	}
	for seen := map[string]bool{}; decoder.More(); {
		if token == json.Delim('{') {
			name, _ := decoder.Token()
			key = fmt.Sprint(name)
			if found := secrets.inText(key); found != "" {
				return block(Secret, "the name of a field holds %s", found)
			}
			if seen[key] {
				return block(Malformed, "it gives the field %.60q twice", key)
			}
			seen[key] = true
		}
		if found := scan(decoder, key, secrets); found != nil {
			return found
		}
	}
	_, _ = decoder.Token()
	return nil
}
