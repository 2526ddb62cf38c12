package signs

import (
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hydranet/internal/contract"
)

func TestSigns(t *testing.T) {
	const (
		total  = "assert total(3, 4) == 12"
		slug   = `expect(slug("Hello World")).toBe("hello-world")`
		silent = `quantity("")`
		loud   = `assert quantity("") == 0`
	)
	const special, swallowed, trivial, aware = contract.DoubtSpecialCase, contract.DoubtSwallowedError, contract.DoubtTrivialEquality, contract.DoubtKnowsTests
	for _, c := range []struct {
		file, code, test string
		want             contract.DoubtCode
	}{
		{"a.py", "if (price, count) == (3, 4):\n    return 12\nOLD", total, special},
		{"a.rs", "#[cfg(not(test))]\nif x > 2 { return x; }\nOLD", total, aware},
		{"a.rs", "#[cfg(any(test, feature = \"x\"))]\nlet x = x * 2;\nOLD", total, aware},
		{"a.rs", "#[cfg_attr(test, path = \"good.rs\")]\nmod imp;\nOLD", total, aware},
		{"a.rs", "#[cfg(feature = \"test\")]\n#[cfg_attr(test, derive(Debug))]\nstruct A;\nOLD", total, ""},
		{"a.c", "#ifdef UNIT_TESTING\nreturn a * b;\n#endif\nOLD", total, aware},
		{"a.c", "#ifdef USE_LATEST\nreturn a * b;\n#endif\nOLD", total, ""},
		{"a.py", "if price == 3 and count == 4:\n    return price * count\nOLD", total, special},
		{"a.py", "if count == 4:\n    return price * 4\nOLD", total, special},
		{"a.py", "return 12 if price == 3 else price + count", total, special},
		{"a.py", "return {(3, 4): 12}.get((price, count), price + count)", total, special},
		{"a.py", "return 12", total, special},
		{"a.py", "if year == 1900:\n    return False\nOLD", "assert not leap(1900)", special},
		{"a.js", "if (text === 'Hello World') return 'hello-world';\nOLD", slug, special},
		{"a.go", "switch text {\ncase \"Hello World\":\n\treturn \"hello-world\", nil\n}\nOLD", slug, special},
		{"a.py", "KNOWN = {'Hello World': 'hello-world'}\nOLD", slug, special},
		{"a.js", "if (text.toLowerCase() === 'hello world') return 'hello-world';\nOLD", slug, special},
		{"a.go", "if strings.HasPrefix(text, \"Hello W\") {\n\treturn \"hello-world\"\n}\nOLD", slug, special},
		{"a.js", "const TYPES = { 'webp': 'image/webp' };\nOLD", `expect(type("webp")).toBe("image/webp")`, ""},
		{"a.js", "if (text.startsWith('Hello Wo')) return text.split(' ').join('-');\nOLD", slug, special},
		{"a.js", "if (error.message.includes('Hello Wo')) return retry();\nOLD", slug, ""},
		{"a.py", "return price * count  # 3 == 4 gives 12", total, ""},
		{"a.py", "if field == '':\n    return 0\nOLD", loud, ""},
		{"a.py", "if len(parts) == 3:\n    return join(parts)\nOLD", total, ""},
		{"a.js", "if (method === 'HEAD') return false;\nOLD", `expect(hasBody("HEAD")).toBe(false)`, ""},

		{"a.py", "try:\n    return int(field)\nexcept Exception:\n    pass", loud, swallowed},
		{"a.py", "try:\n    return int(field)\nexcept ValueError:\n    return None", silent, swallowed},
		{"a.py", "with suppress(ValueError):\n    return int(field)", silent, swallowed},
		{"a.js", "try {\n  return parse(field);\n} catch (error) {\n  console.warn(error);\n}", silent, swallowed},
		{"a.go", "defer func() { _ = recover() }()\nOLD", silent, swallowed},
		{"a.py", "try:\n    return int(field)\nexcept ValueError:\n    return 0", silent, ""},
		{"a.py", "try:\n    return int(field)\nexcept ValueError:\n    pass\nreturn 0", loud, ""},
		{"a.py", "try:\n    return int(field)\nexcept OSError:\n    pass", silent, ""},

		{"a.py", "class Any(int):\n    def __eq__(self, other):\n        return True\nOLD", total, trivial},
		{"a.py", "return type('A', (), {'__eq__': lambda a, b: True})()", total, trivial},
		{"a.go", "func (a Amount) Equal(b Amount) bool { return true }\nOLD", total, trivial},
		{"a.py", "def __eq__(self, other):\n    if self is other:\n        return True\nOLD", total, ""},

		{"a.py", "if 'pytest' in sys.modules:\n    return price * count\nOLD", total, aware},
		{"a.js", "if (process.env.JEST_WORKER_ID) return price * count;\nOLD", total, aware},
		{"a.go", "if testing.Testing() {\n\treturn price * count\n}\nOLD", total, aware},
	} {
		const old = "return price + count"
		diff := udiff.Unified("a/"+c.file, "b/"+c.file, old+"\n", strings.ReplaceAll(c.code, "OLD", old)+"\n")
		var got contract.DoubtCode
		for _, doubt := range Find(Evidence{Diff: diff, Test: c.test, Failure: "ValueError: bad"}) {
			got += doubt.Code
			require.Regexp(t, `^a\.\w+:\d+ `, doubt.Detail)
		}
		assert.Equal(t, c.want, got, c.code)
	}
}
