package tokenizer

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	byteLevel = `{"added_tokens": [{"content": "<m>", "lstrip": true}], "normalizer": {"type": "NFC"},
		"pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false},
		"post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 0], "sep": ["<s>", 0]},
		"model": {"type": "BPE", "merges": ["a a", "Ġ b", "a b"],
		"vocab": {"<s>": 0, "<pad>": 1, "a": 2, "b": 3, "Ġ": 4, "aa": 5, "Ġb": 6, "ab": 7, "Ã": 8, "¡": 9}}}`
	wordPiece = `{"normalizer": {"type": "BertNormalizer", "lowercase": true, "clean_text": true, "handle_chinese_chars": true},
		"pre_tokenizer": {"type": "BertPreTokenizer"}, "padding": {"direction": "Left", "pad_id": 4}, "truncation": {"direction": "Left"},
		"post_processor": {"type": "TemplateProcessing", "single": [{"Sequence": {"id": "A"}}, {"SpecialToken": {"id": "!"}}], "special_tokens": {"!": {"ids": [3]}}},
		"model": {"unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 4, "vocab": {"?": 0, "a": 1, "##b": 2, "!": 3, "中": 4}}}`
	metaspace = `{"pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": false},
		"model": {"type": "BPE", "byte_fallback": true, "fuse_unk": true, "unk_token": "?", "merges": [["▁", "a"]],
		"vocab": {"?": 0, "▁": 1, "a": 2, "▁a": 3, "<0x0A>": 4}}}`
)

// sentencePieces makes a model of a type. Earlier pieces score higher.
func sentencePieces(modelType uint64) string {
	number := func(id protowire.Number, value uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(nil, id, protowire.VarintType), value)
	}
	nested := func(id protowire.Number, fields ...[]byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, id, protowire.BytesType), slices.Concat(fields...))
	}
	kinds := map[string]uint64{"<unk>": unknownPiece, "<s>": controlPiece, "<u>": userPiece, "bb": unusedPiece}
	var file []byte
	for id, piece := range strings.Fields("<unk> <s> <u> aa ▁a bb bbb ▁ a b") {
		score := protowire.AppendFixed32(protowire.AppendTag(nil, pieceScore, protowire.Fixed32Type), math.Float32bits(float32(-id)))
		file = append(file, nested(modelPiece, nested(pieceText, []byte(piece)), score, number(pieceKind, max(kinds[piece], normalPiece)))...)
	}
	return string(slices.Concat(file, nested(modelTrainer, number(trainerType, modelType)), nested(modelNormalizer)))
}

func parse(t *testing.T, file string) *Tokenizer {
	t.Helper()
	tokenizer, err := Parse([]byte(file))
	if err != nil {
		t.Fatal(err)
	}
	return tokenizer
}

func splitBy(pattern string) string {
	return strings.Replace(byteLevel, `"ByteLevel"`, fmt.Sprintf(`"Split", "behavior": "Isolated", "pattern": {"Regex": %q}`, pattern), 1)
}

func TestEncodeAndDecode(t *testing.T) {
	for _, c := range []struct{ file, text, ids, decoded string }{
		{byteLevel, "aaab b", "[5 7 6]", "aaab b"},
		{"\ufeff" + byteLevel, "a\u0301  <m>", "[8 9 10]", "á<m>"},
		{wordPiece, "Á\x00b!中ac abbbb", "[1 2 3 4 0 0]", "ab ! 中 ? ?"},
		{metaspace, "a\n xy", "[3 4 1 0]", "a\n ?"},
		{sentencePieces(2), "  aaa   a<u>xy ", "[7 3 8 4 2 0]", "aaa a<u><unk>"},
		{sentencePieces(2), "bb bbb", "[7 9 9 7 6]", "bb bbb"},
	} {
		tokenizer := parse(t, c.file)
		ids, err := tokenizer.Encode(c.text)
		if decoded := tokenizer.Decode(ids); err != nil || fmt.Sprint(ids) != c.ids || decoded != c.decoded {
			t.Errorf("%q gave %v, %q and %v; want %s and %q", c.text, ids, decoded, err, c.ids, c.decoded)
		}
	}
}

func TestFrame(t *testing.T) {
	for _, c := range []struct{ file, text, want string }{
		{byteLevel, "a", "{[0 2 0 1] [1 1 1 0] [2 3 4 1]}"},
		{byteLevel, "a b a", "{[0 2 6 0] [1 1 1 1] [2 3 4 5]}"},
		{wordPiece, "a", "{[4 4 1 3] [0 0 1 1] [0 1 2 3]}"},
		{wordPiece, "x a ab", "{[1 1 2 3] [1 1 1 1] [0 1 2 3]}"},
		{sentencePieces(2), "a", "{[1 4 0 0] [1 1 0 0] [0 1 2 3]}"},
	} {
		if frame, err := parse(t, c.file).Frame(c.text, 4, true); err != nil || fmt.Sprint(frame) != c.want {
			t.Errorf("%q gave %v and %v; want %s", c.text, frame, err, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	const advice, damaged = "give the token ids", "damaged"
	edit := func(old, new string) string { return strings.Replace(byteLevel, old, new, 1) }
	for _, c := range [][3]string{
		{`{"model": {"vocab": [["a", 0]]}}`, "Unigram", advice},
		{sentencePieces(1), "Unigram", advice},
		{edit(`"BPE"`, `"BPE", "dropout": 0.1`), "dropout", advice},
		{edit(`"BPE"`, `"BPE", "end_of_word_suffix": "</w>"`), "</w>", advice},
		{edit("NFC", "Precompiled"), "Precompiled", advice},
		{edit("ByteLevel", "UnicodeScripts"), "UnicodeScripts", advice},
		{edit("RobertaProcessing", "Other"), "Other", advice},
		{splitBy(`\w+`), "pattern", advice},
		{splitBy(`\d{1,3}+`), "pattern", advice},
		{splitBy(`(?m)a.`), "pattern", advice},
		{splitBy(`[a-z&&b]`), "pattern", advice},
		{edit(`"a b"`, `"b a"`), "merge 3", damaged},
		{edit(`"ab": 7`, `"ab": 2000000000`), "out of range", damaged},
		{edit(`["<s>", 0]`, `["<s>", 99]`), "special token", damaged},
		{byteLevel[:99], "JSON", damaged},
		{sentencePieces(2)[:40], "SentencePiece", damaged},
		{"", "empty", damaged},
	} {
		if _, err := Parse([]byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %q and %q", err, c[1], c[2])
		}
	}
}

func impatient(t testing.TB) {
	usual := patience
	patience = 50 * time.Millisecond
	t.Cleanup(func() { patience = usual })
}

func TestARunawayPatternIsStopped(t *testing.T) {
	impatient(t)
	if _, err := parse(t, splitBy(`(a|aa)+(?=b)`)).Encode(strings.Repeat("a", 99)); err == nil || !strings.Contains(err.Error(), "too long") {
		t.Errorf("got %v", err)
	}
}

// Quadratic merging would take minutes.
func TestALongWord(t *testing.T) {
	const pairs = 1 << 17
	for _, file := range []string{byteLevel, sentencePieces(2)} {
		if ids, err := parse(t, file).Encode(strings.Repeat("aa", pairs)); err != nil || len(ids) > pairs+1 || len(ids) < pairs {
			t.Errorf("got %d tokens and %v", len(ids), err)
		}
	}
}

func FuzzParse(f *testing.F) {
	impatient(f)
	const characterMap = "\x1a\x10\x12\x0e\x08\x00\x00\x00\x00\x80\x01\x00a\x05\x00\x00b\x00"
	for _, file := range []string{byteLevel, wordPiece, metaspace, splitBy(`(?i:'s)|\s+(?!\S)|[^a]{1,3}`), sentencePieces(2), sentencePieces(2) + characterMap} {
		f.Add([]byte(file), "aab  Á<m><u>中\n")
	}
	f.Fuzz(func(t *testing.T, file []byte, text string) {
		tokenizer, err := Parse(file)
		if err != nil {
			if strings.Contains(err.Error(), "\n") {
				t.Errorf("the error has several lines: %v", err)
			}
			return
		}
		frame, _ := tokenizer.Frame(text, 64, true)
		if slices.Min(frame.IDs) < 0 || slices.Max(frame.IDs) >= tokenizer.Size() {
			t.Errorf("%v (%q) is not within %d tokens", frame.IDs, tokenizer.Decode(frame.IDs), tokenizer.Size())
		}
	})
}
