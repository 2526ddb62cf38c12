package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/docker/go-units"

	"hydranet/internal/contract"
	"hydranet/internal/text"
)

// limit is a value that a repository may lower.
type limit interface{ amount() int64 }

type plain struct {
	to   *string
	name string
}

func (v plain) Set(s string) error { *v.to = strings.TrimSpace(s); return nil }
func (v plain) String() string     { return *v.to }
func (v plain) Type() string       { return v.name }

type choice struct {
	to *string
	of []string
}

func (v choice) String() string { return *v.to }
func (v choice) Type() string   { return strings.Join(v.of, "|") }
func (v choice) Set(s string) error {
	s = strings.ToLower(strings.TrimSpace(s))
	if !slices.Contains(v.of, s) {
		return fmt.Errorf("use one of %s", strings.Join(v.of, ", "))
	}
	*v.to = s
	return nil
}

type toggle struct{ to *bool }

func (v toggle) String() string { return strconv.FormatBool(*v.to) }
func (v toggle) Type() string   { return "bool" }
func (v toggle) Set(s string) error {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "true", "1", "on", "yes":
		*v.to = true
	case "false", "0", "off", "no":
		*v.to = false
	default:
		return errors.New("use true or false")
	}
	return nil
}

type count struct {
	to       *int
	min, max int
}

func (v count) String() string { return strconv.Itoa(*v.to) }
func (v count) Type() string   { return "N" }
func (v count) amount() int64  { return int64(*v.to) }
func (v count) Set(s string) error {
	n, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if err != nil || n != math.Trunc(n) || n < float64(v.min) {
		return fmt.Errorf("use a whole number, %d or more", v.min)
	}
	if n > float64(v.max) {
		return fmt.Errorf("use %d or less", v.max)
	}
	*v.to = int(n)
	return nil
}

type fraction struct{ to *float64 }

func (v fraction) String() string { return strconv.FormatFloat(*v.to, 'g', -1, 64) }
func (v fraction) Type() string   { return "X" }
func (v fraction) Set(s string) error {
	x, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if err != nil || math.IsNaN(x) || x < 0 || x > 1 {
		return errors.New("use a number from 0 to 1")
	}
	*v.to = x
	return nil
}

type dollars struct{ to *float64 }

func (v dollars) String() string { return strconv.FormatFloat(*v.to, 'g', -1, 64) }
func (v dollars) Type() string   { return "USD" }
func (v dollars) Set(s string) error {
	x, err := strconv.ParseFloat(strings.TrimPrefix(strings.TrimSpace(s), "$"), 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) || x <= 0 {
		return errors.New("use an amount above zero, such as 2.50")
	}
	*v.to = x
	return nil
}

type duration struct{ to *time.Duration }

func (v duration) String() string { return FormatDuration(*v.to) }
func (v duration) Type() string   { return "D" }
func (v duration) amount() int64  { return int64(*v.to) }
func (v duration) Set(s string) error {
	d, err := ParseDuration(s)
	if err == nil && d == 0 {
		err = errors.New("use a time above zero")
	}
	if err == nil {
		*v.to = d
	}
	return err
}

// ParseDuration reads Go's durations, and whole or fractional days and weeks.
func ParseDuration(s string) (time.Duration, error) {
	s = strings.TrimSpace(s)
	for suffix, unit := range map[string]time.Duration{"d": 24 * time.Hour, "w": 7 * 24 * time.Hour} {
		number, found := strings.CutSuffix(s, suffix)
		if n, err := strconv.ParseFloat(number, 64); found && err == nil && n >= 0 && n < 10_000 {
			return time.Duration(n * float64(unit)), nil
		}
	}
	d, err := time.ParseDuration(s)
	if err != nil || d < 0 {
		return 0, errors.New("use a time with its unit, such as 90s, 15m, 2h or 7d")
	}
	return d, nil
}

// FormatDuration writes 2h where Go would write 2h0m0s.
func FormatDuration(d time.Duration) string {
	return strings.Replace(strings.Replace(d.String(), "m0s", "m", 1), "h0m", "h", 1)
}

type size struct{ to *int64 }

func (v size) String() string { return units.BytesSize(float64(*v.to)) }
func (v size) Type() string   { return "SIZE" }
func (v size) amount() int64  { return *v.to }
func (v size) Set(s string) error {
	n, err := units.RAMInBytes(strings.TrimSpace(s))
	if err != nil || n < 16<<20 {
		return errors.New("use a size with its unit, 16m or more, such as 512m or 4g")
	}
	*v.to = n
	return nil
}

// paths is a list to which each use of its flag adds.
type paths struct {
	to   *[]string
	name string
}

func (v paths) String() string     { return strings.Join(*v.to, ",") }
func (v paths) Type() string       { return v.name }
func (v paths) Set(s string) error { *v.to = append(*v.to, s); return nil }

// variables takes NAME=value from a flag, and an object from a file.
type variables struct{ to *[]string }

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

func (v variables) String() string { return strings.Join(*v.to, " ") }
func (v variables) Type() string   { return "NAME=VALUE" }
func (v variables) Set(s string) error {
	pairs := []string{s}
	var table map[string]string
	if json.Unmarshal([]byte(s), &table) == nil {
		pairs = nil
		for _, name := range slices.Sorted(maps.Keys(table)) {
			pairs = append(pairs, name+"="+table[name])
		}
	}
	if slices.ContainsFunc(pairs, func(pair string) bool { return !assignment.MatchString(pair) }) {
		return errors.New(`use NAME=value, or in a file {"NAME": "value"}`)
	}
	*v.to = append(*v.to, pairs...)
	return nil
}

type prices struct{ to *map[string]contract.Price }

func (v prices) String() string { return "" }
func (v prices) Type() string   { return "JSON" }
func (v prices) Set(s string) error {
	var table map[string]contract.Price
	decoder := json.NewDecoder(strings.NewReader(s))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&table) != nil {
		return errors.New(`use dollars per million tokens, such as {"openai/NAME": {"input": 1, "output": 8}}`)
	}
	if *v.to == nil {
		*v.to = map[string]contract.Price{}
	}
	for name, price := range table {
		for _, amount := range []*float64{&price.Input, &price.Output, price.CacheRead, price.CacheWrite} {
			if amount != nil && *amount < 0 {
				return fmt.Errorf("the price of %s cannot be negative", text.Brief(name))
			}
		}
		(*v.to)[name] = price
	}
	return nil
}
