package display

import (
	"strings"
	"testing"
)

func TestFormats(t *testing.T) {
	for _, c := range [][2]string{
		{Text("a\x1b[2J\tb\u009b\u202e\r\n"), "a\\u001b[2J\tb\\u009b\\u202e\\u000d\n"},
		{Text("\x9b"), "\ufffd"},
		{Name("a\nb"), `a\u000ab`},
		{Short("model/block/conv/relu", 12), "mode…nv/relu"},
		{Short("déjà", 4), "déjà"},
		{Table([][]string{{"name", "n"}, {"a\tb", "10"}, {"c", ""}}), "name      n\na\\u0009b  10\nc\n"},
		{Bytes(999), "999 B"},
		{Bytes(999_999), "1.0 MB"},
		{Number(0.012345) + " " + Number(-98765.4) + " " + Number(1e9), "0.0123 -98765 1e+09"},
		{Label("block/conv/Relu;block/conv/BiasAdd", 10), "…conv/Relu"},
		{Label(";a;b", 10), "a"},
		{Label("app.Net/app.layers.EncoderLayer_11/torch.nn.modules.linear.Linear_fc2;2", 36), "…EncoderLayer_11/…linear.Linear_fc2"},
		{Label("/bert/encoder/layer.10/attention/self/query/MatMul", 32), "…layer.10/…self/query/MatMul"},
		{Label("net/transformer_block_7/multi_head_self_attention_7/dense_45/Tensordot/MatMul", 36), "…mult…tion_7/dense_45/…MatMul"},
		{Label("a_very_long_name_with_no_scopes_17", 12), "a_ve…opes_17"},
		{Interval(-0.01, 25.46) + List([]int{1, 2, 3}, 2), "0.0 to 25.51, 2, and 1 more"},
		{Share(1, 700) + Share(1, 8), "0.14%12.5%"},
		{Decibels(-0.04) + Decibels(-10.04), "0.0 dB-10.0 dB"},
		{Wrap("1. ", strings.Repeat("x", 95)+" y z"), "1. " + strings.Repeat("x", 95) + " y\n   z\n"},
		{Percent(0.125), "12.5%"},
		{Count(1, "op") + Count(0, "op"), "1 op0 ops"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
