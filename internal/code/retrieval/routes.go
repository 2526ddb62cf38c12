package retrieval

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

// route is a path of HTTP in a literal.
type route struct {
	// Parts has anyPart for each one that varies.
	Parts []string
	// Served is set where the route is declared, and Handler may then name what answers it.
	Served  bool
	Handler string
}

const anyPart = "*"

var (
	// routeLiteral allows a method, an origin or a variable before the path, and a query after it.
	routeLiteral  = regexp.MustCompile(`^(?:[A-Z]+ |https?://[^/]+|\$?\{[^}]*\}|%s)?/([\w{}$:<>%*./-]+)(?:\?.*)?$`)
	varyingPart   = regexp.MustCompile(`[{$:<%*]`)
	declaresRoute = regexp.MustCompile(`(?i)^\s*(@|#\[)(\w+\.)*(route|get|post|put|patch|delete|path|\w+mapping)\(|\b(handle(func)?|route|resource|add_url_rule)\(|` +
		`\b(app|\w*router|r|e|g|mux|server|srv|v\d|\w*group|fastify)\.(get|post|put|patch|delete|all)\(.*,`)
	lastArgument = regexp.MustCompile(`([\w.]+)[\s);,]*$`)
)

// routesNamed lists what may be routes in some lines. Most paths of files among them match no route that is served.
func routesNamed(lines [][]byte) (routes []route) {
	for _, line := range lines {
		if bytes.IndexByte(line, '/') < 0 || isComment(line) {
			continue
		}
		eachLiteral(line, func(literal []byte) {
			match := routeLiteral.FindSubmatch(literal)
			if match == nil {
				return
			}
			r := route{Parts: strings.Split(strings.TrimSuffix(string(match[1]), "/"), "/"), Served: declaresRoute.Match(line)}
			for i, part := range r.Parts {
				if varyingPart.MatchString(part) {
					r.Parts[i] = anyPart
				}
			}
			if handler := lastArgument.FindSubmatch(line); r.Served && handler != nil {
				r.Handler = string(handler[1])
			}
			if routes = append(routes, r); bytes.HasSuffix(match[1], []byte("/")) {
				r.Parts = append(slices.Clip(r.Parts), anyPart) // something may be appended to it
				routes = append(routes, r)
			}
		})
	}
	return routes
}

type servedRoute struct {
	route
	by node
}

func servedRoutes(files []*entry) map[string][]servedRoute {
	served := map[string][]servedRoute{}
	for i, f := range files {
		for _, c := range f.Chunks {
			for _, r := range c.Routes {
				fixed := slices.DeleteFunc(slices.Clone(r.Parts), func(part string) bool { return part == anyPart })
				if r.Served && f.role == roleSource && len(fixed) > 0 {
					served[fixed[len(fixed)-1]] = append(served[fixed[len(fixed)-1]], servedRoute{r, node{i, c.Symbol}})
				}
			}
		}
	}
	return served
}

// answering returns the routes that fit a request best. A route may be mounted under a prefix, so only the ends of the
// paths must agree.
func (g *graph) answering(asked route) (best []servedRoute) {
	most := 0
	for _, part := range asked.Parts {
		for _, r := range g.served[part] {
			fit, end := len(r.Parts), asked.Parts[max(0, len(asked.Parts)-len(r.Parts)):]
			if !slices.EqualFunc(r.Parts, end, func(own, given string) bool { return own == anyPart || own == given }) || fit < most {
				continue
			}
			if fit > most {
				most, best = fit, nil
			}
			best = append(best, r)
		}
	}
	return best
}

// requests lists the code in other languages that answers the requests in some of a file's chunks.
func (g *graph) requests(file int, wanted func(chunk) bool) (edges []edge) {
	for _, c := range g.files[file].Chunks {
		for _, asked := range c.Routes {
			if asked.Served || !wanted(c) {
				continue
			}
			for _, r := range g.answering(asked) {
				if g.files[r.by.file].Code.Language == g.files[file].Code.Language {
					continue
				}
				handlers := []node{r.by}
				if found := g.callees(r.by, r.Handler); len(found) > 0 {
					handlers = found
				}
				for _, to := range handlers {
					edges = append(edges, edge{edgeRoute, to})
				}
			}
		}
	}
	return edges
}
