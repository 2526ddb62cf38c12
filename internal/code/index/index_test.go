package index

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hydranet/internal/lang/structure"
)

// A fixed seed makes a failure repeatable; -rapid.seed overrides it.
var _ = flag.Set("rapid.seed", "1")

func mustParse(t *testing.T, path, content string) structure.File {
	t.Helper()
	file, err := Parse(t.Context(), path, []byte(content))
	require.NoError(t, err)
	return file
}

func outline(file structure.File) []string {
	var lines []string
	for _, s := range file.Symbols {
		line := fmt.Sprintf("%s %s %d-%d", s.Kind, s.Name, s.StartLine, s.EndLine)
		lines = append(lines, strings.Join(append(append([]string{line}, s.Bases...), s.Calls...), " "))
	}
	for _, imp := range file.Imports {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("import %s %v %s", imp.Module, imp.Names, imp.Alias)))
	}
	return lines
}

func TestPython(t *testing.T) {
	file := mustParse(t, "a.py", `import os.path, json as j
from ..db import (get as fetch,  # why
    put)
from . import *
LIMIT = 3

@register
class Cart(base.Model):
    size = 0

    @property
    def total(self,
              tax):
        # first
        local = fetch(self).sum()
        import late
        return self.round(local)
`)
	require.Empty(t, file.Errors)
	require.Equal(t, []string{
		"variable LIMIT 5-5", "class Cart 7-17 base.Model property", "variable Cart.size 9-9",
		"method Cart.total 11-17 .sum fetch self.round",
		"import os.path [] os.path", "import json [] j", "import ..db [{get fetch} {put put}]", "import . [{* *}]", "import late [] late",
	}, outline(file))
	total := file.Symbols[3]
	require.Equal(t, []int{12, 13, 1}, []int{total.NameLine, total.HeaderEnd, total.Parent})
	require.True(t, file.Imports[4].Nested)
}

func TestJavaScript(t *testing.T) {
	file := mustParse(t, "a.jsx", `import main, { a as b } from './x';
const { c, d: e } = require("./y");
export * from './z';
export const add = (x) => {
  const local = b(x);
  return <p>{local}</p>;
};
class A extends B {
  run() { new C(); }
}
exports.go = function () {};
test('x', () => { const hidden = import('./lazy'); });
`)
	require.Empty(t, file.Errors)
	require.Equal(t, []string{
		"function add 4-7 b", "class A 8-10 B", "method A.run 9-9 C", "function go 11-11",
		"import ./x [{a b}] main", "import ./y [{c c} {d e}]", "import ./z [{* *}]", "import ./lazy [] hidden",
	}, outline(file))
}

func TestTypeScript(t *testing.T) {
	for _, path := range []string{"a.ts", "a.tsx"} {
		file := mustParse(t, path, `import * as db from '@/db';
export { x as y } from './x';
export interface User extends Base { id: number }
export abstract class Service extends Root implements Named {
  @Get()
  find(id: number): User { return db.one(id); }
  stop = () => {};
}
`)
		require.Empty(t, file.Errors)
		require.Equal(t, []string{
			"type User 3-3 Base", "class Service 4-8 Root Named Get", "method Service.find 5-6 db.one", "method Service.stop 7-7",
			"import @/db [] db", "import ./x [{x y}]",
		}, outline(file))
	}
}

func TestGo(t *testing.T) {
	file := mustParse(t, "a.go", `package a

import "example.com/m/db"

const limit = 3

type Set[T any] struct{ db.Base }

func (s *Set[T]) Add() {
	var local = db.Row{}
	db.Put(local)
}
`)
	require.Empty(t, file.Errors)
	require.Equal(t, []string{"variable limit 5-5", "type Set 7-7 db.Base", "method Set.Add 9-12 db.Row db.Put", "import example.com/m/db [] db"}, outline(file))
}

func TestSQLInSeveralDialects(t *testing.T) {
	file := mustParse(t, "a.sql", `CREATE TABLE IF NOT EXISTS public.users (
  id SERIAL PRIMARY KEY
);
create table "Orders" (id integer primary key autoincrement);
CREATE TABLE `+"`items`"+` (id int unsigned NOT NULL AUTO_INCREMENT) ENGINE=InnoDB;
ALTER TABLE users ADD COLUMN name text;
CREATE VIEW active AS SELECT * FROM users;
`)
	require.Empty(t, file.Errors)
	require.Equal(t, []string{"table users 1-3", "table Orders 4-4", "table items 5-5", "table users 6-6", "table active 7-7"}, outline(file))
}

func TestSyntaxErrorsAreFoundOnTheirLine(t *testing.T) {
	for _, c := range []struct {
		path, content string
		line          int
	}{
		{"a.py", "x = 1\ny = = 2\n", 2},
		{"a.py", "def f():\nreturn 1\n", 2},
		{"a.py", "def f():\n    a = 1\n      b = 2\n", 3},
		{"a.py", "def f():\n    a = 1\n  b = 2\n", 3},
		{"a.py", "def f():\n    a = 1\n\tb = 2\n", 3},
		{"a.py", "x = 1\nif x:\n    # nothing\n", 2},
		{"a.ts", "let a = 1;\nfunction f( {\n", 2},
		{"a.go", "package a\nfunc f() { x := }\n", 2},
	} {
		file := mustParse(t, c.path, c.content)
		require.NotEmpty(t, file.Errors, c.content)
		require.Equal(t, c.line, file.Errors[0].Line, c.content)
	}
}

func TestUnusualPythonIsNoError(t *testing.T) {
	content := "\ufeffdef f(a,\n  b):  # c:\n    s = '''\nx:\n  '''\n# low\n    t = 1 + \\\n 2\n    if a: return {1:\n        2}\n\f\nx = \"#\\\":\"\n"
	require.Empty(t, mustParse(t, "a.py", content).Errors)
	require.Empty(t, mustParse(t, "a.py", strings.ReplaceAll(content, "\n", "\r\n")).Errors)
}

func TestLimitsFallBackToPlainText(t *testing.T) {
	require.Equal(t, structure.File{}, mustParse(t, "notes.txt", "def f(): pass"))
	require.Equal(t, "too large to parse", mustParse(t, "a.py", strings.Repeat("x\n", structure.MaxSize)).Unparsed)

	hard := []byte(strings.Repeat("<a b={(<c<d>(", 50000))
	file, err := DialectOf("a.tsx").ParseWithin(t.Context(), hard, time.Millisecond)
	require.NoError(t, err)
	require.Equal(t, structure.File{Language: "typescript", Unparsed: "too slow to parse"}, file)

	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err = Parse(ctx, "a.tsx", hard)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestAnyTextGivesWellFormedSymbols(t *testing.T) {
	pieces := strings.Split("def |class |function |func |import |from |export |const |require|type |f|(|)|{|}|:|=|=>|.|,|\n|    |'x'|\"|\\|@|\x00|\xff", "|")
	rapid.Check(t, func(rt *rapid.T) {
		content := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 60).Draw(rt, "pieces"), "")
		for _, path := range []string{"a.py", "a.js", "a.ts", "a.go", "a.sql"} {
			for i, s := range mustParse(t, path, content).Symbols {
				require.Less(rt, s.Parent, i)
				require.True(rt, 1 <= s.StartLine && s.StartLine <= s.EndLine && s.EndLine <= strings.Count(content, "\n")+1, s)
			}
		}
	})
}
