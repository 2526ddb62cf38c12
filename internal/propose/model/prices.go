package model

import (
	"cmp"
	_ "embed"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// priceList is written by scripts/prices.
//
//go:embed prices.tsv
var priceList string

// Price is in US dollars per million tokens, for a prompt of more than Above tokens.
type Price struct {
	Above                                int
	Input, Output, CacheRead, CacheWrite float64
}

// listing is what the price list says of a model. Its prices are in the order of Above.
type listing struct {
	window, maxOutput int
	prices            []Price
}

// listings are keyed by "service/model", in lower case.
var listings = sync.OnceValue(func() map[string]listing {
	all := map[string]listing{}
	for line := range strings.Lines(priceList) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		fields := strings.Fields(line)
		number := func(column int) float64 {
			n, _ := strconv.ParseFloat(fields[column], 64)
			return n
		}
		price := Price{Above: int(number(3)), Input: number(4), Output: number(5), CacheRead: number(6), CacheWrite: number(7)}
		all[fields[0]] = listing{int(number(1)), int(number(2)), append(all[fields[0]].prices, price)}
	}
	return all
})

// HighestPrice holds the most that any listed model asks for each kind of token, in a prompt of that size.
func HighestPrice(prompt int) (highest Price) {
	for _, listed := range listings() {
		p := PriceFor(listed.prices, prompt)
		highest = Price{0, max(highest.Input, p.Input), max(highest.Output, p.Output), max(highest.CacheRead, p.CacheRead), max(highest.CacheWrite, p.CacheWrite)}
	}
	return highest
}

// PriceFor picks among a model's prices the one for a prompt of that size.
func PriceFor(prices []Price, prompt int) (price Price) {
	for _, p := range prices {
		if p.Above == 0 || p.Above < prompt {
			price = p
		}
	}
	return price
}

// services name the part of the price list for a domain.
var services = map[string]string{
	"azure.com": "azure", "deepseek.com": "deepseek", "moonshot.ai": "moonshot", "mistral.ai": "mistral", "x.ai": "xai",
	"groq.com": "groq", "cerebras.ai": "cerebras", "together.xyz": "together_ai", "together.ai": "together_ai",
	"fireworks.ai": "fireworks_ai", "deepinfra.com": "deepinfra", "z.ai": "zai", "minimax.io": "minimax",
}

var (
	// closedModel matches the models that only their makers sell, so that a gateway to one costs money wherever it runs.
	closedModel = regexp.MustCompile(`(?i)^(?:\w+/)?(?:(gpt-\d|o\d\b|chatgpt|codex)|(claude-)|(gemini-))`)
	dateInName  = regexp.MustCompile(`-\d{4}-?\d\d-?\d\d$`)
)

// paid reports whether a model is taken to cost money.
func (e endpoint) paid() bool {
	return !e.local() || e.provider == "azure" || e.provider == "gemini" || closedModel.MatchString(e.model)
}

// listing finds a model under its server's domain, and else under its maker.
func (e endpoint) listing() (listing, bool) {
	name := strings.ToLower(strings.TrimPrefix(e.model, "models/"))
	labels := strings.Split(e.url.Hostname(), ".")
	service := cmp.Or(services[strings.Join(labels[max(len(labels)-2, 0):], ".")], e.provider)
	keys := []string{service + "/" + name}
	if match := closedModel.FindStringSubmatch(name); match != nil {
		for i, maker := range []string{"openai", "anthropic", "gemini"} {
			if match[i+1] != "" {
				keys = append(keys, maker+"/"+name[strings.LastIndex(name, "/")+1:])
			}
		}
	}
	for _, key := range keys {
		for _, key := range []string{key, dateInName.ReplaceAllString(key, "")} {
			if listed, found := listings()[key]; found {
				return listed, true
			}
		}
	}
	return listing{}, false
}
