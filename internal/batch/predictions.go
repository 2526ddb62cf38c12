package batch

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"hydranet/internal/fault"
)

// prediction is a line of the file that SWE-bench's harness takes.
type prediction struct {
	ID    string `json:"instance_id"`
	Model string `json:"model_name_or_path"`
	Patch string `json:"model_patch"`
}

// readPredictions also takes the harness's other form, one object by id.
func readPredictions(path string) (map[string]string, error) {
	all, err := records(path)
	patches := map[string]string{}
	for _, each := range all {
		var one prediction
		var byID map[string]prediction
		if json.Unmarshal(each.data, &one) == nil && one.ID != "" {
			patches[one.ID] = one.Patch
		} else if json.Unmarshal(each.data, &byID) != nil {
			return nil, fault.New("line %d of %s is no prediction", each.number, path).Remedy(`write each as {"instance_id": "...", "model_patch": "..."}`)
		}
		for id, one := range byID {
			patches[id] = one.Patch
		}
	}
	return patches, err
}

// predictions has a line for every task whose run was seen to its end. One without a patch counts as empty.
func (b *Batch) predictions(results []Result) ([]byte, error) {
	var out bytes.Buffer
	for _, result := range results {
		if result.Run == "" || result.Status == Pending {
			continue
		}
		patch, err := os.ReadFile(b.home.Run(result.Run).PatchPath())
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err := json.NewEncoder(&out).Encode(prediction{result.ID, "hydranet/" + result.Model, string(patch)}); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}
