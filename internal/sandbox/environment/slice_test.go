package environment

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASliceHoldsWhatItsFolderNeedsAndNoMore(t *testing.T) {
	for name, c := range map[string]struct {
		tree         files
		folder, want string
	}{
		"Node packages, through each other and by path": {files{
			"package.json": `{"workspaces": ["p/*"]}`, "package-lock.json": "", "tsconfig.base.json": "", "deploy.key": "", "setup.py": "",
			"p/cart/package.json": `{"dependencies": {"@s/tax": "1", "left-pad": "1"}}`, "p/cart/a.ts": `import x from "../../shared/money.js"`,
			"p/tax/package.json": `{"name": "@s/tax", "peerDependencies": {"rates": "1"}}`, "p/rates/package.json": `{"name": "rates"}`,
			"p/admin/package.json": `{"name": "admin"}`, "shared/money.ts": "", "shared/other.ts": "",
		}, "p/cart", "p/cart p/rates p/tax package-lock.json package.json shared/money.ts tsconfig.base.json"},
		"Python packages, by requirement and by import": {files{
			"pytest.ini": "", "package.json": "", "README.md": "", "helper.py": "import os", "unused.py": "",
			"libs/api/pyproject.toml": `dependencies = ["Shop_Core>=1"]`, "libs/api/api.py": "import helper\nfrom money.units import x",
			"libs/core/pyproject.toml": `name = "shop-core"`, "libs/shop/pyproject.toml": `name = "shop"`,
			"libs/money/setup.py": "", "libs/money/src/money/units.py": "",
		}, "libs/api", "README.md helper.py libs/api libs/core libs/money/setup.py libs/money/src/money pytest.ini"},
		"the whole of a Python package": {files{
			"shop/__init__.py": "", "shop/cart/__init__.py": "", "other/__init__.py": "",
		}, "shop/cart", "shop"},
		"Go packages of one module": {files{
			"go.mod": "module m\n", "go.sum": "", "root.go": "", "b/b.go": "import \"m\"", "c/c.go": "",
			"a/a.go": "import (\n\t\"fmt\"\n\tx \"m/b\"\n)",
		}, "a", "a b go.mod go.sum root.go"},
		"a Go workspace": {files{
			"go.work": "use (\n\t./a\n\t./b\n)\n", "a/go.mod": "module a\n", "a/a.go": "", "b/go.mod": "module b\n", "b/b.go": "",
		}, "a", "a b/go.mod go.work"},
		"no way out": {files{"a/a.js": `require("../../../etc/passwd")`, "b/b.js": ""}, "a", "a"},
	} {
		require.Equal(t, c.want, strings.Join(Slice(treeOf(c.tree), []string{c.folder}), " "), name)
	}
}
