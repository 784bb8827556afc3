package equalize

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/internal/golden"
	"github.com/qtool-dev/qtool/internal/graph/graphtest"
	"github.com/qtool-dev/qtool/internal/rewrite"
	"github.com/qtool-dev/qtool/quantize/internal/transform/streamline"
)

// blocks make the value $y from the earlier values $a and $b. All are images of the type $T, and ~ stands for
// an activation, or none.
var blocks = []string{
	"$y: $T = CONV_2D($a, float32[4,1,1,4]{9}, float32[4]{9}, $S~)",
	"$y: $T = CONV_2D($a, float32[4,1,1,4]{9}, $S)",
	"$y: $T = CONV_2D($a, float32[4,3,3,2]{9}, float32[4]{9}, $S~)",
	"$y: $T = DEPTHWISE_CONV_2D($a, float32[1,3,3,4]{9}, float32[4]{9}, depth_multiplier=1, $S~)",
	"$y: $T = FULLY_CONNECTED($a, float32[4,4]{9}, keep_num_dims=true~)",
	"$y: $T = ADD($a, $b~)", "$y: $T = SUB($a, $b~)", "$y: $T = MUL($a, $b~)", "$y: $T = SQUARED_DIFFERENCE($a, $b)",
	"$y: $T = ADD($a, float32[4]{9}~)", "$y: $T = SUB(float32[4,1]{9}, $a~)", "$y: $T = MUL(float32[4]{9}, $a~)",
	"$y: $T = SUB($a, float32[]{9}~)", "$y: $T = MUL($a, float32[]{9})", "$y: $T = MAXIMUM($a, float32[]{0})",
	"$y: $T = RELU($a)", "$y: $T = RELU6($a)", "$y: $T = HARD_SWISH($a)", "$y: $T = TANH($a)", "$y: $T = NEG($a)",
	"$y: $T = LEAKY_RELU($a, alpha=0.25)", "$y: $T = PRELU($a, float32[4]{9})", "$y: $T = ABS($a)",
	"$y_s: $T = LOGISTIC($a)\n$y: $T = MUL($a, $y_s)",
	"$y: $T = TRANSPOSE($a, int32[4]{0, 2, 1, 3})", "$y: $T = TRANSPOSE($a, int32[4]{0, 1, 3, 2})",
	"$y: $T = REVERSE_V2($a, int32[1]{3})", "$y: $T = MAX_POOL_2D($a, filter_width=2, filter_height=2, $S~)",
	"$y: $T = AVERAGE_POOL_2D($a, filter_width=3, filter_height=3, $S)",
	"$y_m: float32[1,1,1,4] = MEAN($a, int32[2]{1, 2}, keep_dims=true)\n$y: $T = SUB($b, $y_m~)",
	"$y_m: float32[1,1,1,4] = MEAN($a, int32[2]{1, 2}, keep_dims=true)\n$y: $T = MUL($y_m, $b)",
	"$y_m: float32[1,4,4,1] = MEAN($a, int32[1]{3}, keep_dims=true)\n$y: $T = ADD($b, $y_m)",
	"$y_r: float32[1,8,8] = RESHAPE($a, int32[3]{1, 8, 8})\n$y_k: float32[1,8,8] = ADD($y_r, float32[8]{9})\n" +
		"$y: $T = RESHAPE($y_k, int32[4]{1, 4, 4, 4})",
	"$y_j: float32[1,4,4,8] = CONCATENATION($a, $b, axis=3)\n$y: $T = CONV_2D($y_j, float32[4,1,1,8]{9}, $S~)",
	"$y_p: float32[1,6,6,6] = PAD($a, int32[4,2]{0, 0, 1, 1, 1, 1, 2, 0})\n" +
		"$y: $T = CONV_2D($y_p, float32[4,3,3,6]{9}, padding=VALID, $S~)",
}

func randomModel(random *rand.Rand) string {
	const count = 9
	lines := []string{"func main(x: $T) {", "v0: $T = CONV_2D(x, float32[4,1,1,4]{9}, float32[4]{9}, $S)"}
	for i := 1; i < count; i++ {
		block := blocks[random.IntN([]int{5, len(blocks), len(blocks)}[i%3])]
		activation := []string{"NONE", "NONE", "NONE", "RELU", "RELU6", "RELU_N1_TO_1"}[random.IntN(6)]
		lines = append(lines, strings.NewReplacer(
			"$y", fmt.Sprint("v", i), "$a", fmt.Sprint("v", i-1), "$b", fmt.Sprint("v", random.IntN(i)),
			"~", ", fused_activation_function="+activation).Replace(block))
	}
	lines = append(lines, fmt.Sprintf("y: float32[1,4,4,64] = CONV_2D(v%d, float32[64,1,1,4]{9}, $S)\nreturn y\n}", count-1))
	return strings.NewReplacer("$T", "float32[1,4,4,4]", "$S", "stride_w=1, stride_h=1").Replace(strings.Join(lines, "\n"))
}

// FuzzRandomModels takes a random graph through all the float rewrites.
func FuzzRandomModels(f *testing.F) {
	for seed := range uint64(30) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		text := randomModel(rand.New(rand.NewPCG(seed, 0)))
		t.Log(text)
		before := golden.Parse(t, text)
		graphtest.Vary(before)
		unbalance(before)
		m := before.Clone()
		if err := rewrite.Run(m, slices.Concat(rewrite.Canonical, streamline.Passes(streamline.Options{Remeasured: true})), nil); err != nil {
			t.Fatal(err)
		}
		graphtest.Equivalent(t, before, m)
		stats := measure(t, m)
		for _, v := range m.Values() {
			if s := stats.Of(v); s != nil {
				s.Count *= 1000 // So few elements would be enlarged little.
			}
		}
		m, _ = equalized(m, stats, 1)
		graphtest.Equivalent(t, before, m)
	})
}
