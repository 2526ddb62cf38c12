package retrieval_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/code/retrieval"
)

// upstreamOf lists what lies within two hops of a file, whatever its words.
func upstreamOf(t *testing.T, files tree, path string) []string {
	return paths(retrieve(t, files, retrieval.Query{Tried: []string{path}, Depth: 1, Limit: 100}))
}

func TestPythonImportsResolve(t *testing.T) {
	files := tree{
		"src/pkg/__init__.py":     "from .deep import *\n",
		"src/pkg/deep.py":         "from .deeper import thing as Thing\n",
		"src/pkg/deeper.py":       "from .deepest import thing\n",
		"src/pkg/deepest.py":      "def thing(): pass\n",
		"src/pkg/sibling.py":      "",
		"src/pkg/plain.py":        "def f(): pass\n",
		"src/pkg/json.py":         "",
		"src/pkg/sub/__init__.py": "",
		"src/pkg/sub/a.py":        "import json, pkg.plain\nfrom pkg import Thing\nfrom .. import sibling\n",
		"tools/run.py":            "import helper\n",
		"tools/helper.py":         "import run\n",
	}
	require.ElementsMatch(t, []string{"src/pkg/deepest.py", "src/pkg/sibling.py", "src/pkg/plain.py"}, upstreamOf(t, files, "src/pkg/sub/a.py"))
	require.Equal(t, []string{"tools/helper.py"}, upstreamOf(t, files, "tools/run.py"))
}

func TestScriptImportsResolve(t *testing.T) {
	files := tree{
		"tsconfig.base.json":       `{"compilerOptions": {"baseUrl": ".", /* aliases */ "paths": {"@/*": ["web/src/*"],}}}`,
		"web/tsconfig.json":        `{"extends": "../tsconfig.base"}`,
		"web/src/a.ts":             "import {x} from '@/lib';\nimport b from './b.js';\nimport {ui} from '@me/ui';\nimport r from 'react';\nconst c = require('../c');\n",
		"web/src/lib/index.ts":     "export * from './x';\n",
		"web/src/lib/x.tsx":        "export const x = 1;\n",
		"web/src/b.ts":             "export default 1;\n",
		"web/c.cjs":                "",
		"web/src/unused.ts":        "",
		"packages/ui/package.json": `{"name": "@me/ui"}`,
		"packages/ui/src/index.ts": "export function ui() {}\n",
	}
	require.ElementsMatch(t, []string{"web/src/lib/x.tsx", "web/src/b.ts", "web/c.cjs", "packages/ui/src/index.ts"}, upstreamOf(t, files, "web/src/a.ts"))
}

func TestGoCallsResolveWithinAndAcrossPackages(t *testing.T) {
	files := tree{
		"go.mod":    "module example.com/m\n",
		"main.go":   "package main\nfunc main() { helper() }\n",
		"helper.go": "package main\nimport \"example.com/m/db\"\nfunc helper() { db.Open() }\n",
		"unused.go": "package main\n",
		"db/a.go":   "package db\n",
		"db/b.go":   "package db\nfunc Open() {}\n",
	}
	require.Equal(t, []string{"helper.go", "db/b.go", "db/a.go"}, upstreamOf(t, files, "main.go"))
}

func TestWhatIsCalledOutranksWhatIsOnlyImported(t *testing.T) {
	files := tree{
		"a.py":    "from idle import idle\nfrom mid import Mid\nclass A(Mid):\n    def run(self):\n        self.save()\n",
		"idle.py": "def idle(): pass\n",
		"mid.py":  "from root import Root\nclass Mid(Root): pass\n",
		"root.py": "class Root:\n    def save(self): pass\n",
	}
	require.Equal(t, "idle.py", upstreamOf(t, files, "a.py")[2])
}

func TestCyclesEnd(t *testing.T) {
	files := tree{
		"a.py": "from b import *\nfrom b import B\nclass A(B):\n    def f(self):\n        self.g()\n        missing()\n",
		"b.py": "from a import *\nclass B(A, B.C, A): pass\n",
	}
	require.Equal(t, []string{"b.py"}, upstreamOf(t, files, "a.py"))
}

var login = tree{
	"src/auth.ts":       "import { lookup } from './db';\n\nexport function login(name) {\n  if (!lookup(name)) throw new Error('sign-in was refused');\n}\n",
	"src/db.ts":         "export function lookup(key) {\n  // never from orders\n  return run(`SELECT id\n    FROM \"public\".Users WHERE handle = $1`, key);\n}\n",
	"schema/users.sql":  "CREATE TABLE users (\n  id serial,\n  handle varchar(8)\n);\n",
	"schema/orders.sql": "CREATE TABLE orders (id serial);\n",
}

func TestTheSchemaIsTwoHopsFromTheError(t *testing.T) {
	for hops, want := range map[int][]string{
		retrieval.NoWalk: {"src/auth.ts"},
		1:                {"src/auth.ts", "src/db.ts"},
		2:                {"src/auth.ts", "src/db.ts", "schema/users.sql"},
	} {
		require.Equal(t, want, paths(retrieve(t, login, retrieval.Query{Issue: "Error: sign-in was refused", Hops: hops})))
	}
}

func TestTheGraphRoundAFileIsDrawnInThreeForms(t *testing.T) {
	snapshot, err := openIn(t, t.TempDir()).Index(t.Context(), login, nil)
	require.NoError(t, err)
	graph, err := snapshot.Around("src/auth.ts", 2)
	require.NoError(t, err)
	require.Equal(t, "src/auth.ts\n  function login, lines 3-5\n  calls src/db.ts: lookup\n  imports src/db.ts: lookup\n\nsrc/db.ts\n  queries schema/users.sql: users\n", graph.Text())
	require.Contains(t, graph.DOT(), `"src/auth.ts" -> "src/db.ts" [label="calls, imports"];`)

	graph, err = snapshot.Around("src/db.ts", 1)
	require.NoError(t, err)
	require.Equal(t, "flowchart LR\n  n1[\"src/db.ts\"]\n  n2[\"schema/users.sql\"]\n  n1 -->|queries| n2\n  n3[\"src/auth.ts\"]\n  n3 -->|imports| n1\n", graph.Mermaid())

	_, err = snapshot.Around("src/nope.ts", 1)
	require.ErrorContains(t, err, "no file or folder src/nope.ts")
}

func TestCallsResolveInCompiledLanguages(t *testing.T) {
	files := tree{
		"Cargo.toml":                          "[package]\nname = \"my-shop\"\n",
		"src/lib.rs":                          "pub mod cart;\npub mod money;\npub mod unused;\n",
		"src/cart.rs":                         "use crate::money::{round, tax::Rate};\npub fn total() { round(); }\n",
		"src/money/mod.rs":                    "pub fn round() {}\n",
		"src/money/tax.rs":                    "pub struct Rate;\n",
		"src/unused.rs":                       "pub fn idle() {}\n",
		"j/src/main/java/shop/Cart.java":      "package shop;\nimport shop.money.Tax;\nclass Cart { void total() { Price.round(); } }\n",
		"j/src/main/java/shop/Price.java":     "package shop;\nclass Price { static void round() {} }\n",
		"j/src/main/java/shop/Unused.java":    "package shop;\nclass Unused {}\n",
		"j/src/main/java/shop/money/Tax.java": "package shop.money;\npublic class Tax {}\n",
		"c/cart.c":                            "#include <stdio.h>\n#include <shop/price.h>\nint total(void) { return round_price(); }\n",
		"c/include/shop/price.h":              "int round_price(void);\n",
		"c/price.c":                           "int round_price(void) { return 1; }\n",
		"c/unused.c":                          "int idle(void) { return 0; }\n",
	}
	require.ElementsMatch(t, []string{"src/money/mod.rs", "src/money/tax.rs"}, upstreamOf(t, files, "src/cart.rs"))
	require.ElementsMatch(t, []string{"j/src/main/java/shop/Price.java", "j/src/main/java/shop/money/Tax.java"}, upstreamOf(t, files, "j/src/main/java/shop/Cart.java"))
	require.Equal(t, []string{"c/price.c", "c/include/shop/price.h"}, upstreamOf(t, files, "c/cart.c"))
}

func TestARequestLeadsToTheHandlerOfItsRouteInAnotherLanguage(t *testing.T) {
	files := tree{
		"go.mod":         "module m\n",
		"routes.go":      "package main\nfunc routes() {\n\tmux.HandleFunc(\"GET /api/orders/{id}\", s.showOrder)\n\tmux.HandleFunc(\"/api/orders\", list)\n}\n",
		"show.go":        "package main\nfunc (s server) showOrder() {}\n",
		"list.go":        "package main\nfunc list() {}\n",
		"py/rates.py":    "@router.get('/rates/{code}')\ndef rate(code):\n    pass\n",
		"web/order.ts":   "export const load = (id: string) => fetch(`${base}/api/orders/${id}?full=1`);\n",
		"web/orders.ts":  "export function all() { return fetch('/api/orders'); }\n",
		"web/rate.ts":    "export function rate(code: string) { return get('/v1/rates/' + code); }\n",
		"web/picture.ts": "export const logo = '/static/orders/a/b.png';\n",
	}
	require.Equal(t, []string{"show.go"}, upstreamOf(t, files, "web/order.ts"))
	require.Equal(t, []string{"list.go"}, upstreamOf(t, files, "web/orders.ts"))
	require.Equal(t, []string{"py/rates.py"}, upstreamOf(t, files, "web/rate.ts"))
	require.Empty(t, upstreamOf(t, files, "web/picture.ts"))
}
