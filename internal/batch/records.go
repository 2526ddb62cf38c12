package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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

// maxRecords bounds a file's tasks or predictions.
const maxRecords = 100_000

var recordsLimit = text.Limit{Megabytes: 1024, Remedy: "split it into several files, each for a batch of its own"}

// records reads a file of JSON lines, one JSON value or a Parquet table. JSON may have comments and trailing commas.
func records(path string) (all []record, err error) {
	raw, err := recordsLimit.ReadFile(path, "name a file with a JSON object on each line")
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(raw, []byte("PAR1")) {
		var size int64
		if all, size, err = tableRows(raw); err != nil {
			return nil, fault.New("%s is not a whole Parquet file: %s", path, text.Brief(err.Error())).Remedy("download it again")
		}
		err = recordsLimit.Check("the text in "+path, size)
	} else {
		all, err = jsonRecords(path, raw)
	}
	if len(all) > maxRecords {
		return nil, fault.New("%s has over %d entries", path, maxRecords).Remedy("%s", recordsLimit.Remedy)
	}
	return all, err
}

func jsonRecords(path string, raw []byte) ([]record, error) {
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
	i := -1
	for line := range strings.SplitSeq(text, "\n") {
		if i++; len(all) > maxRecords {
			break
		}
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

// tableRows returns the rows with their size as JSON. It stops once either is past its limit.
func tableRows(raw []byte) (all []record, size int64, err error) {
	// The library panics on some damaged files.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	file, err := parquet.OpenFile(bytes.NewReader(raw), int64(len(raw)))
	if err != nil {
		return nil, 0, err
	}
	reader := parquet.NewReader(file)
	defer reader.Close()
	for len(all) <= maxRecords && size <= recordsLimit.Megabytes<<20 {
		row := map[string]any{}
		if err := reader.Read(&row); errors.Is(err, io.EOF) {
			return all, size, nil
		} else if err != nil {
			return nil, 0, err
		}
		data, err := json.Marshal(row)
		all, size = append(all, record{data, len(all) + 1, err}), size+int64(len(data))
	}
	return all, size, nil
}
