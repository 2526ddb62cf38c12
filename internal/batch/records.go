package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/parquet-go/parquet-go"

	"hydranet/internal/config"
	"hydranet/internal/fault"
	"hydranet/internal/text"
)

// record is one entry of a file, as standard JSON.
type record struct {
	data []byte
	// number is its line, or its place in a list or a table.
	number int
	// err says why it is no JSON.
	err error
}

// records reads a file of JSON lines, one JSON value or a Parquet table. JSON may have comments and trailing commas.
func records(path string) ([]record, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.With(err, "name a file with a JSON object on each line")
	}
	if bytes.HasPrefix(raw, []byte("PAR1")) {
		all, err := tableRows(raw)
		if err != nil {
			err = fault.New("%s is not a whole Parquet file: %s", path, text.Brief(err.Error())).Remedy("download it again")
		}
		return all, err
	}
	content, err := text.Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	whole, err := config.StandardJSON([]byte(content))
	if err != nil {
		return jsonLines(content), nil
	}
	var list []json.RawMessage
	if json.Unmarshal(whole, &list) != nil {
		return []record{{data: whole, number: 1}}, nil
	}
	all := make([]record, len(list))
	for i, data := range list {
		all[i] = record{data: data, number: i + 1}
	}
	return all, nil
}

// stringOrComment matches strings too, so that the slashes in one begin no comment. Its group is a comment that goes
// on in the next line.
var stringOrComment = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|^\s*#.*|//.*|/\*.*?\*/|(/\*.*)`)

// jsonLines reads each line by itself, so that a wrong one costs no other.
func jsonLines(text string) (all []record) {
	openSince := 0
	for i, line := range strings.Split(text, "\n") {
		if openSince > 0 {
			var closed bool
			if _, line, closed = strings.Cut(line, "*/"); !closed {
				continue
			}
			openSince = 0
		}
		if line = strings.TrimPrefix(line, "\ufeff"); !json.Valid([]byte(line)) {
			line = stringOrComment.ReplaceAllStringFunc(line, func(match string) string {
				if match[0] == '"' {
					return match
				}
				if stringOrComment.FindStringSubmatch(match)[1] != "" {
					openSince = i + 1
				}
				return " "
			})
		}
		if line = strings.TrimSuffix(strings.TrimSpace(line), ","); line != "" && line != "[" && line != "]" {
			data, err := config.StandardJSON([]byte(line))
			if err != nil {
				_, cause, _ := strings.Cut(err.Error(), ": ") // it counts from this line
				err = errors.New(cause)
			}
			all = append(all, record{data, i + 1, err})
		}
	}
	if openSince > 0 {
		all = append(all, record{number: openSince, err: errors.New("its comment is never closed")})
	}
	return all
}

func tableRows(raw []byte) (all []record, err error) {
	// The library panics on some damaged files.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(raw), int64(len(raw)))
	if err != nil {
		return nil, err
	}
	reader := parquet.NewReader(file)
	defer reader.Close()
	for {
		row := map[string]any{}
		if err := reader.Read(&row); errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return nil, err
		}
		data, err := json.Marshal(row)
		all = append(all, record{data, len(all) + 1, err})
	}
}
