package languages_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"hydranet/internal/proof/prooftest"
)

func TestAProbeThatDoesNotCompileCostsOnlyItsFunctionsCoverage(t *testing.T) {
	t.Parallel()
	files := rustShop.files.Edit(rustShop.test, rustShop.row, rustShop.newRow).Edit(rustShop.source, "pub fn fee", "#[forbid(unused_extern_crates)]\npub fn fee")
	r := prooftest.New(t, files, prooftest.Options{Test: "cargo test"})
	require.Equal(t, map[string][]int{rustShop.source: {6}}, r.Cover(t, rustShop.source))
}

func TestMavenSelectsATestThatIsInherited(t *testing.T) {
	t.Parallel()
	files := javaShop.files.Edit(javaTest, javaShop.row, javaShop.newRow).Edit(javaTest, "public class", "public abstract class").With(prooftest.Files{
		"src/test/java/shop/Stall.java":      "package shop;\n\npublic abstract class Stall extends ShopTest {}\n",
		"src/test/java/shop/MarketTest.java": "package shop;\n\npublic class MarketTest extends Stall {}\n",
	})
	r := prooftest.New(t, files, prooftest.Options{Test: "mvn test", Online: true})
	require.Equal(t, map[string][]int{javaSource: {5}}, r.Cover(t, javaSource))
}
