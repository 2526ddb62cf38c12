package sample

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hydranet/internal/code/index"
	"hydranet/internal/contract"
	"hydranet/internal/lang"
	"hydranet/internal/lang/structure"
	"hydranet/internal/propose/edit"
	"hydranet/internal/propose/model"
)

const shop = `import math


class Box:
    def size(self):
        return 1


class Cart:
    @property
    def size(self):
        """The number of items."""
        return len(self.items) + 1

    def empty(self):
        return self.size == 1
`

var sources = map[string]string{
	"shop.py":   shop,
	"wrap.py":   "class Cart:\n    def size(self):\n        return self.n + 1\n\n    def clear(self):\n        self.n = 1\n\n\ndef size():\n    return cart.size() + 1\n\n\ndef clear():\n    cart.clear()\n",
	"noted.py":  "def size(cart):\n    # None is empty.\n    if not cart:\n        return 0\n\n    # Gifts are free.\n    paid = cart.paid  # type: ignore\n\n    # One each.\n    return len(paid) + 1\n",
	"wrap.go":   "package cart\n\nfunc (c Cart) Size() int {\n\treturn len(c)\n}\n\nfunc Size() int {\n\treturn cart.Size() + 1\n}\n",
	"object.js": "module.exports = {\n  size () {\n    return this.n + 1\n  },\n\n  other () {},\n}\n",
	"pair.js":   "const cart = {\n  size: function () {\n    return this.n + 1\n  },\n  other: 1\n}\n",
	"proto.js":  "Cart.prototype.size = function () {\n  return this.n + 1\n}\n",
	"usage.py":  "class Cart:\n    def size(self):\n        text = \"\"\"\nitems:\n  a\n    b\n\"\"\"\n        return len(text) + 1\n",
	"total.py":  "def total(prices):\n    \"\"\"The sum of the prices.\"\"\"\n    return max(prices)\n",
	"cart.js":   "export class Cart {\n  // The number of items.\n  size() {\n    const n = this.items.length;\n    return n + 1;\n  }\n}\n",
	"name.go":   "package cart\n\nimport (\n\t\"os\"\n\t\"strings\"\n)\n\nfunc Name() string {\n\treturn strings.ToLower(os.Args[0])\n}\n",
	"cart.rs":   "use std::fmt;\n\nimpl Crate {\n    fn size(&self) -> usize {\n        1\n    }\n}\n\nimpl<'a> Cart<'a> {\n    /// The number of items.\n    #[inline]\n    pub fn size(&self) -> usize {\n        self.items.len() + 1\n    }\n}\n",
	"Cart.java": "package shop;\n\npublic final class Cart extends Base {\n  @Override\n  public int size() {\n    return items.size() + 1;\n  }\n\n  int size(int kind) {\n    return 1;\n  }\n}\n",
	"cart.cpp":  "#include \"cart.h\"\n\nnamespace shop {\n\nint Cart::size() const {\n  return items.size() + 1;\n}\n\n}\n",
	"marked.rs": "#[inline]\n/// The number of items.\n#[must_use]\nfn size(n: usize) -> usize {\n    n + 1\n}\n",
	"cart.c":    "static const char *name(int n)\n{\n\treturn names[n + 1];\n}\n",
	"cart.go":   "package cart\n\n// Size is the number of items.\nfunc (c Cart) Size() int {\n\treturn len(c) + 1\n}\n\nfunc (b Box) Size() int {\n\treturn 1\n}\n",
}

func briefOf(t *testing.T, path string, names ...string) Brief {
	parsed, err := index.Parse(t.Context(), path, []byte(sources[path]))
	require.NoError(t, err)
	b := Brief{Test: "assert cart.size == 0", Failure: "assert 1 == 0"}
	for _, name := range names {
		s := parsed.Symbols[slices.IndexFunc(parsed.Symbols, func(s structure.Symbol) bool { return s.Name == name })]
		b.Functions = append(b.Functions, Read(contract.Suspect{Path: path, Name: name, Line: s.NameLine, Share: 0.5, Ran: true}, parsed, []byte(sources[path])))
	}
	return b
}

func TestEachStyleHasAShortPromptOfItsOwn(t *testing.T) {
	b, prompts := briefOf(t, "shop.py", "Cart.size", "Cart.empty"), map[string]bool{}
	for _, line := range b.Lines() {
		request := b.Request(strings.Repeat("A long report.\n", 5000), line)
		prompt := request.Messages[0].Content
		require.Less(t, model.EstimateTokens(request), 700)
		require.Contains(t, prompt, "    return ")
		require.Equal(t, line.Suspect == 0, strings.Contains(prompt, "\nThe number of items.\n"))
		prompts[prompt] = true
	}
	require.Len(t, prompts, 5, "a method cannot be written anew")
	require.Len(t, briefOf(t, "name.go", "Name").Lines(), 2, "nor can what has no documentation")

	free := briefOf(t, "total.py", "total")
	rewrite := free.Request("", free.Lines()[2]).Messages[0].Content
	require.Contains(t, rewrite, "The sum of the prices.")
	require.NotContains(t, rewrite, "return", "a rewrite hides the faulty code")
	require.Equal(t, "Size is the number of items.", briefOf(t, "cart.go", "Cart.Size").Functions[0].Documentation)
}

func TestATestIsMarkedWhereItFails(t *testing.T) {
	const code = "def test_size(self):\n        assert size() == 0\n        add()\n        assert size() == 0\n        clear()\n"
	const plain = "def test_size(self):\n    assert size() == 0\n    add()\n    assert size() == 0\n    clear()"
	file, marked := "class TestCart:\n    "+code, strings.Replace(plain, "0\n    clear", "0"+failsHere+"\n    clear", 1)
	for failure, want := range map[string]string{
		"tests/test_cart.py:5: AssertionError":                           marked,
		"  File \"/workspace/tests/test_cart.py\", line 5, in test_size": marked,
		"at helper (test_cart.py:90:1)\nat test (test_cart.py:5:3)":      marked,
		"cart.py:5: in size\nother_test_cart.py:5: in helper":            plain,
		"test_cart.py:1: in TestCart":                                    plain,
	} {
		require.Equal(t, want, ShowTest(code, failure, "tests/test_cart.py", []byte(file)), failure)
	}
	crlf := strings.NewReplacer("\n", "\r\n")
	require.Equal(t, marked, ShowTest(crlf.Replace(code), "test_cart.py:5:", "test_cart.py", []byte(crlf.Replace(file))))
	require.Empty(t, ShowTest("", "test_cart.py:5:", "", nil))

	long := "def test_size():\n" + strings.Repeat("    assert size() == 0\n", 400)
	b := briefOf(t, "total.py", "total")
	b.Test = ShowTest(long, "test_cart.py:200:", "test_cart.py", []byte(long))
	require.Contains(t, b.Request("", b.Lines()[0]).Messages[0].Content, failsHere)
}

func TestWhatIsTooLongIsCutAtTheEndsOfLines(t *testing.T) {
	const test = "def test_size():\n    cart = filled()\n    assert cart.size == 0"
	helper := "def filled():\n" + strings.Repeat("    cart.add(1)\n", 400)
	b := briefOf(t, "total.py", "total")
	b.Test = ShowTest(test+"\n"+helper, "test_cart.py:3:", "test_cart.py", []byte(test+"\n\n\n"+helper))
	b.Failure = "expected 0\nactual 400\n" + strings.Repeat("and one more\n", 400) + "the end"
	request := b.Request("", b.Lines()[0])
	require.Less(t, model.EstimateTokens(request), 800)
	for _, whole := range []string{test + failsHere + "\ndef filled():\n", "cart.add(1)\n...\n```", "expected 0\nactual 400\n", "more\n...\nand", "the end"} {
		require.Contains(t, request.Messages[0].Content, whole)
	}
}

func TestTheCodeOfAReplyReplacesItsFunctionAndNothingElse(t *testing.T) {
	const size = "def size(self):\n    return len(self.items)\n"
	fence := func(code string) string { return "```python\n" + code + "```\n" }
	fixed := strings.Replace(shop, "items) + 1", "items)", 1)
	without := func(path string) string { return strings.Replace(sources[path], " + 1", "", 1) }
	for name, c := range map[string]struct{ path, reply, want string }{
		"a method among namesakes":             {"shop.py", fence(size), fixed},
		"no fence":                             {"shop.py", "Here it is:\n" + size + "This drops the extra one.", fixed},
		"indented, in its class":               {"shop.py", fence("class Cart:\n    def size(self):\n        return len(self.items)\n"), fixed},
		"a docstring of its own":               {"shop.py", fence("def size(self):\n    \"\"\"Fixed.\"\"\"\n    return len(self.items)\n"), fixed},
		"the old code first":                   {"shop.py", fence("def size(self):\n    return len(self.items) + 1\n") + "becomes\n" + fence(size), fixed},
		"an example after it":                  {"shop.py", fence(size+"\ndef test_size():\n    pass\n\nn = Cart().size\nprint(n)\n") + fence("print(1)\n"), fixed},
		"two functions":                        {"shop.py", "def empty(self):\n    n = self.size\n    return n == 0\n\n" + size, strings.Replace(fixed, "return self.size == 1", "n = self.size\n        return n == 0", 1)},
		"an import":                            {"shop.py", fence("import os\nimport math\nimport re\n\n" + strings.Replace(size, "self.items", "os.environ or math.pi", 1)), strings.NewReplacer("math\n", "math\nimport os\n", "self.items", "os.environ or math.pi").Replace(fixed)},
		"two spaces":                           {"shop.py", fence("def size(self):\n  return len(self.items)\n"), fixed},
		"tabs":                                 {"shop.py", fence("def size(self):\n\treturn len(self.items)\n"), fixed},
		"a string's indentation":               {"shop.py", fence("def size(self):\n  return len(\"\"\"\n  a\"\"\")\n"), strings.Replace(fixed, "self.items", "\"\"\"\n      a\"\"\"", 1)},
		"Go with spaces":                       {"cart.go", "func (c Cart) Size() int {\n    return len(c)\n}", strings.Replace(sources["cart.go"], "c) + 1", "c)", 1)},
		"Go's first import":                    {"cart.go", "```go\nimport (\n\t\"fmt\"\n\t\"math/rand/v2\"\n)\n\nfunc (c Cart) Size() int {\n\treturn rand.Int()\n}\n\nfunc main() { fmt.Println() }\n```", strings.NewReplacer("// Size", "import \"math/rand/v2\"\n\n// Size", "len(c) + 1", "rand.Int()").Replace(sources["cart.go"])},
		"Go's group of imports":                {"name.go", "```go\nimport \"strings\"\nimport \"path\"\n\nfunc Name() string {\n\treturn path.Base(strings.ToLower(os.Args[0]))\n}\n```", strings.NewReplacer("\t\"strings", "\t\"path\"\n\t\"strings", "return ", "return path.Base(", "])", "]))").Replace(sources["name.go"])},
		"an edit":                              {"shop.py", "shop.py\n<<<<<<< SEARCH\nitems) + 1\n=======\nitems)\n>>>>>>> REPLACE\n", fixed},
		"Rust, without its pub":                {"cart.rs", "fn size(&self) -> usize {\n    self.items.len()\n}", without("cart.rs")},
		"Rust, in its impl":                    {"cart.rs", "```rust\nimpl<'a> Cart<'a> {\n    pub fn size(&self) -> usize {\n        self.items.len()\n    }\n}\n\nfn main() {}\n```", without("cart.rs")},
		"Rust, without a doc among attributes": {"marked.rs", fence("#[inline]\n#[must_use]\nfn size(n: usize) -> usize {\n    n\n}\n"), without("marked.rs")},
		"Rust, with a new first attribute":     {"marked.rs", fence("#[track_caller]\n" + without("marked.rs")), "#[track_caller]\n" + without("marked.rs")},
		"Java, among overloads":                {"Cart.java", "public int size() {\n    return items.size();\n}", without("Cart.java")},
		"Java, in a class":                     {"Cart.java", "```java\npublic class Cart {\n    public int size() {\n        return items.size();\n    }\n}\n```", without("Cart.java")},
		"C++":                                  {"cart.cpp", "```cpp\nint Cart::size() const {\n    return items.size();\n}\n```", without("cart.cpp")},
		"C":                                    {"cart.c", "static const char *name(int n)\n{\n\treturn names[n];\n}", without("cart.c")},
		"JavaScript":                           {"cart.js", "size() {\n  const n = this.items.length;\n  return n;\n}", strings.Replace(sources["cart.js"], "n + 1", "n", 1)},
		"a method and its wrapper":             {"wrap.py", fence("def size(self):\n    return self.n\n\ndef size():\n    return cart.size()\n"), strings.ReplaceAll(sources["wrap.py"], " + 1", "")},
		"each in a fence":                      {"wrap.py", fence("def size(self):\n    return self.n\n") + fence("def size():\n    return cart.size()\n"), strings.ReplaceAll(sources["wrap.py"], " + 1", "")},
		"a wrapped method that is no suspect":  {"wrap.py", fence("def size(self):\n    return self.n\n\ndef clear(self):\n    self.n = 0\n"), strings.Replace(without("wrap.py"), "n = 1", "n = 0", 1)},
		"a wrapper that is no suspect":         {"wrap.go", fence("func Size() int {\n\treturn cart.Size()\n}\n"), without("wrap.go")},
		"without the comments":                 {"noted.py", fence("def size(cart):\n    if not cart:\n        return 0\n    paid = cart.paid\n    return len(paid)\n"), without("noted.py")},
		"and without a statement":              {"noted.py", fence("def size(cart):\n    paid = cart.paid\n    return len(paid)\n"), strings.Replace(without("noted.py"), "    # None is empty.\n    if not cart:\n        return 0\n\n", "", 1)},
		"after an exclamation":                 {"shop.py", "Sure! Here is the fix:\n\n" + size, fixed},
		"a fence twice":                        {"shop.py", fence(fence(size)), fixed},
		"an object's method":                   {"object.js", fence("size () {\n  return this.n\n},\n"), without("object.js")},
		"without its comma":                    {"object.js", fence("size () {\n  return this.n\n}\n"), without("object.js")},
		"as a plain function":                  {"object.js", fence("function size () {\n  return this.n\n};\n"), without("object.js")},
		"with a plain helper":                  {"object.js", fence("function one () {}\nfunction size () {\n  return this.n\n}\n"), without("object.js") + "\nfunction one () {}\n"},
		"with another method":                  {"object.js", fence("one () {}\nsize () {\n  return this.n\n}\n"), strings.Replace(without("object.js"), "  size", "  one () {},\n\n  size", 1)},
		"a property":                           {"pair.js", fence("size: function () {\n  var n = this.n\n  return n\n}\n"), strings.Replace(without("pair.js"), "return this.n", "var n = this.n\n    return n", 1)},
		"a property made plain":                {"pair.js", fence("function size() {\n  return this.n\n}\n"), without("pair.js")},
		"an assignment made plain":             {"proto.js", fence("function size() {\n  return this.n\n}\n"), without("proto.js")},
		"a method made plain":                  {"cart.js", fence("function size() {\n  const n = this.items.length;\n  return n;\n}\n"), without("cart.js")},
		"a string at the margin":               {"usage.py", fence("def size(self):\n    text = \"\"\"\nitems:\n  c\nb\n\"\"\"\n    return len(text)\n"), strings.Replace(without("usage.py"), "  a\n", "  c\n", 1)},
		"a helper that is no method":           {"shop.py", fence("def count(c):\n    return len(c)\n\ndef size(self):\n    return count(self.items)\n"), strings.NewReplacer("class Cart", "def count(c):\n    return len(c)\n\n\nclass Cart", "len(self", "count(self").Replace(fixed)},
		"Java's helper":                        {"Cart.java", fence("int one() {\n  return 1;\n}\npublic int size() {\n  return items.size();\n}\n"), strings.Replace(without("Cart.java"), "  @Over", "  int one() {\n    return 1;\n  }\n\n  @Over", 1)},
		"Go":                                   {"cart.go", "```go\npackage main\n\nfunc (c Cart) Size() int {\n\treturn len(c)\n}\n\nfunc main() {}\n```", strings.Replace(sources["cart.go"], "c) + 1", "c)", 1)},
	} {
		suspects, named := map[string][]string{"shop.py": {"Cart.size", "Cart.empty"}, "cart.go": {"Cart.Size"}, "name.go": {"Name"}, "cart.c": {"name"}, "object.js": {"size"}, "wrap.py": {"Cart.size", "size"}, "wrap.go": {"Cart.Size"}, "noted.py": {"size"}, "marked.rs": {"size"}, "pair.js": {"cart.size"}, "proto.js": {"size"}}[c.path]
		if !named {
			suspects = []string{"Cart.size"}
		}
		b := briefOf(t, c.path, suspects...)
		blocks, talks := b.Blocks(t.Context(), contract.Line{Style: contract.StyleTogether}, c.reply)
		require.False(t, talks, name)
		applied, err := edit.Apply(t.Context(), blocks, func(path string) ([]byte, bool, error) { return []byte(sources[path]), true, nil })
		require.NoError(t, err, name)
		assert.Equal(t, c.want, string(applied.Contents[c.path]), name)
	}
}

func TestOnlyTheFinishedCodeOfACutReplyIsUsed(t *testing.T) {
	const whole = "```python\ndef size(self):\n    return 0\n```"
	require.Equal(t, whole, Usable(model.Reply{Content: whole + "\nOr:\n```python\ndef size(self):\n    return", Flaw: model.FlawCutOff}))
	require.Empty(t, Usable(model.Reply{Content: "def size(self):\n    return", Flaw: model.FlawCutOff}))
	require.Empty(t, Usable(model.Reply{Content: whole, Flaw: model.FlawRefused}))
}

func TestWordsAndCommandsAskForAConversation(t *testing.T) {
	for _, reply := range []string{"The size is meant to be that way.", "```bash\ngrep -rn size .\n```"} {
		_, talks := briefOf(t, "shop.py", "Cart.size").Blocks(t.Context(), contract.Line{}, reply)
		require.True(t, talks, reply)
	}
}

func TestCommentsAndSpacingMakeNoNewCandidate(t *testing.T) {
	describe := func(old, now string) contract.SpliceResult {
		return Describe([]lang.Change{{Path: "shop.py", Before: []byte(shop), After: []byte(strings.Replace(shop, old, now, 1))}})
	}
	require.Equal(t, contract.SampleUnchanged, describe(" + 1\n", "+1  # right\n").Fate)
	require.Equal(t, describe(" + 1", " - 1").Digest, describe(" + 1", "-1  # less").Digest)
	require.NotEqual(t, describe(" + 1", " - 1").Digest, describe(" + 1", " - 2").Digest)
	require.Equal(t, 2, describe(" + 1", "").Size)
	require.Equal(t, contract.SampleNew, describe("    def empty(self):\n        return", "def empty(self):\n    return").Fate, "indentation is meaning")
}
