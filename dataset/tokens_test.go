package dataset_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/ir"
)

const (
	words = `{"pre_tokenizer": {"type": "BertPreTokenizer"}, "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
		"model": {"type": "WordPiece", "unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 9,
		"vocab": {"[PAD]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "b": 4, "c": 5, "d": 6, "e": 7, ",": 8, "?": 9, "z": 10}}}`
	encoder = "x: int32[1,5], mask: float32[1,5]"
	causal  = `func main(x: int64[1,3]) {
		table: float32[10,10] = {0}
		y: float32[1,3,10] = GATHER(table, x)
		return y }`
	decoder = `func step(tokens: int32[1,1], input_pos: int32[1], cache: float32[1,4,2], entry: float32[1,1,2]) {
		next: float32[1,4,2] = DYNAMIC_UPDATE_SLICE(cache, entry, int32[3]{0})
		logits: float32[1,1,10] = {0}
		return logits, next }
		signature decode @step(tokens=0, input_pos=1, cache=2, entry=3) returns (logits=0, cache=1)`
)

var withWords = dataset.Options{Text: dataset.TextOptions{Tokenizer: []byte(words), TokenizerName: "t.json"}}

func wordsAnd(change func(*dataset.Options)) dataset.Options {
	opts := withWords
	change(&opts)
	return opts
}

func TestSpellingsOfText(t *testing.T) {
	var cases []openCase
	for name, text := range map[string]string{
		"plain.csv":    "label,text\n1,\"a, b\"\n0,c\n",
		"windows.csv":  "\ufeffID;Text;Label\r\n7;\"a,\r\nb\";1\r\n\r\n8;c;0",
		"titled.csv":   "Export\n,review,label\n0,\"a, b\",1\n1,c,0\n",
		"unicode.tsv":  must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("sentence\tlabel\r\na, b\t1\r\nc\t0\r\n")),
		"quotes.tsv":   "text\tlabel\tnote\na, b\t1\t5\" disk\nc\t0\t\"no\" he said\n",
		"plain.jsonl":  `{"id": "x", "text": "a, b", "label": 1}` + "\n\n" + `{"text": "c", "label": 0}`,
		"review.jsonl": `{"review": "a, b", "label": 1}` + "\n" + `{"review": "c", "label": 0}`,
	} {
		cases = append(cases, openCase{name: name, model: encoder, files: files{name: text}, opts: withWords,
			want: "[1,5][1 3 8 4 2] [1,5][1 1 1 1 1] is 1; [1,5][1 5 2 0 0] [1,5][1 1 1 0 0] is 0"})
	}
	runCases(t, cases)
}

func TestTextForEncoders(t *testing.T) {
	const ids = "x: int32[1,4]"
	unigram := dataset.Options{Text: dataset.TextOptions{Tokenizer: []byte(`{"model": {"type": "Unigram"}}`), TokenizerName: "t.json"}}
	runCases(t, []openCase{
		{"roles", "x: int64[1,4], token_type_ids: int32[4], position_ids: int32[1,4]", files{"d.txt": "a b c"}, "", withWords, "[1,4][1 3 4 2] [4][0 0 0 0] [1,4][0 1 2 3]"},
		{"open length", "x: int32[?,?]", files{"d.jsonl": "\"a\"\n\"a b\""}, "", withWords, "[1,3][1 3 2]; [1,4][1 3 4 2]"},
		{"lines", ids, files{"d.txt": "\ufeffa\r\n\r\n b \r\n"}, "", withWords, "[1,4][1 3 2 0]; [1,4][1 4 2 0]"},
		{"one column", ids, files{"d.csv": "text\na,\n\"b,\"\n"}, "", withWords, "[1,4][1 3 8 2]; [1,4][1 4 8 2]"},
		{"class folders", ids, files{"d/no/1.txt": "a", "d/no/2.txt": "", "d/yes/1.md": "b"}, "", wordsAnd(func(o *dataset.Options) { o.Classes = []string{"yes", "no"} }),
			"[1,4][1 3 2 0] is 1; [1,4][1 4 2 0] is 0..."},
		{"split", ids, files{"d.csv": "split,text\ntrain,a\ntest,b\n", "d.jsonl": `{"split": "train", "v": "c"}` + "\n" + `{"split": "test", "v": "d"}`}, "",
			wordsAnd(func(o *dataset.Options) { o.Split = "test" }), "[1,4][1 4 2 0]; [1,4][1 6 2 0]"},
		{"two columns", ids, files{"d.csv": "q,r\na,b\n"}, "", withWords, `error: d.csv: 2 of the columns ["q", "r"] hold text; choose one with --text-column...`},
		{"chosen", ids, files{"d.csv": "q,r\na,b\n"}, "", wordsAnd(func(o *dataset.Options) { o.Text.Column = "r" }), "[1,4][1 4 2 0]"},
		{"chat", ids, files{"d.jsonl": `{"id": "a", "messages": [{"content": "b"}]}`}, "", withWords, "error: d.jsonl: line 1: it holds a chat;..."},
		{"null", ids, files{"d.jsonl": `{"text": "a"}` + "\n" + `{"text": null}`}, "", withWords, `error: d.jsonl: line 2: "text" is missing...`},
		{"numbers", ids, files{"d.txt": "1 2 3 4", "d.jsonl": `{"x": [4, 3, 2, 1], "text": "a"}`}, "", withWords, "[1,4][4 3 2 1]; [1,4][1 2 3 4]"},
		{"strings", "x: string[1]", files{"d.jsonl": `"a"`}, "", withWords, `[1]["a"]`},
		{"no tokenizer", encoder, files{"d.csv": "label,text\n1,a\n"}, "", dataset.Options{}, "error: d.csv: this is text...--tokenizer..."},
		{"no tokens", "x: float32[1,2,2]", files{"d.md": "a"}, "", withWords, "error: d.md: this is text...but the model has..."},
		{"refused", ids, files{"d.txt": "a"}, "", unigram, `error: t.json: qtool cannot follow..."Unigram"...token ids...`},
		{"refused but not needed", ids, files{"d.txt": "1 2 3 4"}, "", unigram, "[1,4][1 2 3 4]"},
	})
}

func TestRunningText(t *testing.T) {
	start := func(tokens ...int) dataset.Options {
		return wordsAnd(func(o *dataset.Options) { o.Text.Start = append([]int{}, tokens...) })
	}
	grid := ir.NewTensor(ir.Shape{2, 2}, []int64{3, 4, 5, 0})
	runCases(t, []openCase{
		{"windows", causal, files{"d/1.txt": "a b\nc", "d/2.md": "d e"}, "", withWords, "[1,3][1 3 4]; [1,3][1 5 6]"},
		{"rows", causal, files{"d.csv": "label,text\n1,a b\n,c\n"}, "", start(), "[1,3][3 4 5]"},
		{"too short", causal, files{"d.txt": "a"}, "", withWords, "error: d.txt: a sample takes 2 tokens of text, but it has 1;..."},
		{"foreign", causal, files{"d.txt": "a z"}, "", withWords, "error: d.txt: it has the token 10...another model's"},
		{"decoder", decoder, files{"d.txt": "a b c d e"}, "", start(2, 2), "text [1,4][2 2 3 4]; text [1,4][2 2 5 6]"},
		{"all there is", decoder, files{"d.txt": "a"}, "text=d.txt", withWords, "text [1,2][1 3]"},
		{"no tokenizer", decoder, files{"d.txt": "a b"}, "", dataset.Options{}, "error: d.txt: this is text, but the model takes tokens; name...ids"},
		{"ragged ids", decoder, files{"d.jsonl": `{"input_ids": [3, 4], "text": "e"}` + "\n[5, 6, 7]"}, "", withWords, "text [1,4][3 4 5 6]"},
		{"padded ids", decoder, files{"d.npz": npz(arrays{"input_ids": grid, "attention_mask": grid})}, "", dataset.Options{}, "text [1,3][3 4 5]"},
		{"flat ids", decoder, files{"d.npz": npz(arrays{"any": list[int32](1, 3, 4, 5, 6, 7, 8, 9)})}, "", start(1), "text [1,4][1 3 4 5]; text [1,4][1 6 7 8]"},
		{"negative", decoder, files{"d.jsonl": "[1, 2]\n[3, -1]"}, "", dataset.Options{}, "error: d.jsonl:2: it has the token -1..."},
		{"no ids", decoder, files{"d.npz": npz(arrays{"a": grid, "b": grid})}, "", dataset.Options{}, `error: d.npz: found ["a", "b"], but a language model takes..."input_ids"`},
		{"caches", decoder, files{"d.npz": npz(arrays{"tokens": ramp(1), "input_pos": ramp(1), "cache": ramp(4, 2), "entry": ramp(2)})}, "", withWords, "decode ...[1,1,2][0 1]"},
		{"random", decoder, nil, "random", dataset.Options{Limit: 1}, "decode ..."},
	})
}

func TestALargeCorpusIsReadInPart(t *testing.T) {
	inFolder(t, files{"d.txt": strings.Repeat("a b c"+strings.Repeat(" ", 1019), 5<<10)})
	data := must(dataset.Open(model(decoder), []string{"d.txt"}, withWords))
	defer data.Close()
	if notes := data.Notes(); data[0].Len() != 4<<10 || len(notes) != 1 || !strings.Contains(notes[0], "first 4 MiB") || data.Warnings() != nil {
		t.Errorf("got %d windows, the notes %q and the warnings %q", data[0].Len(), notes, data.Warnings())
	}
}

func TestSpell(t *testing.T) {
	for file, want := range map[string]string{words: "[CLS] a b", "damaged": "", "": ""} {
		opts := dataset.Options{Text: dataset.TextOptions{Tokenizer: []byte(file)}}
		data := must(dataset.FromTensors(model(decoder), arrays{"tokens": list[int32](1, 3, 4)}, opts))
		if got, ok := data[0].Spell([]int{1, 3, 4}); got != want || ok != (want != "") {
			t.Errorf("got %q, %v; want %q", got, ok, want)
		}
	}
}
