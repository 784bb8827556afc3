package main

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/qtool-dev/qtool/cmd/qtool/internal/bundle/bundletest"
	"github.com/qtool-dev/qtool/internal/randomgraph"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/tflite"
)

// languageFiles holds small language models with a token for each printable character, and a text for them.
var languageFiles = sync.OnceValue(func() map[string][]byte {
	model := func(name string, m *ir.Module) bundletest.Part {
		data, err := tflite.Encode(m)
		if err != nil {
			panic(err)
		}
		return bundletest.Part{Kind: bundletest.Model, Name: name, Data: data}
	}
	vocabulary, text, random := map[string]int{"Ġ": 0, "Ċ": 95}, make([]byte, 3000), rand.New(rand.NewPCG(1, 2))
	for c := '!'; c <= '~'; c++ {
		vocabulary[string(c)] = int(c - ' ')
	}
	for i := range text {
		text[i] = byte(' ' + random.IntN(95))
	}
	level := map[string]any{"type": "ByteLevel", "add_prefix_space": false}
	tokenizer, _ := json.Marshal(map[string]any{"pre_tokenizer": level, "decoder": level, "model": map[string]any{"type": "BPE", "vocab": vocabulary, "merges": []string{}}})
	tied, _ := randomgraph.Decoder(randomgraph.DecoderStyles["tied"])
	decoder, embedder := randomgraph.Decoder(randomgraph.DecoderStyles["embedder"])
	vision, err := tflite.ReadFile("../../testdata/fashion/model.tflite")
	if err != nil {
		panic(err)
	}
	return map[string][]byte{
		"text.txt": text, "tokenizer.json": tokenizer, "decoder.tflite": model("", tied).Data,
		"model.litertlm": bundletest.LiteRTLM(model("tf_lite_prefill_decode", decoder), model("tf_lite_embedder", embedder),
			model("tf_lite_vision_encoder", vision), bundletest.Deflated(tokenizer)),
		"model.task":   bundletest.Task(model("TF_LITE_PREFILL_DECODE", tied), bundletest.Part{Name: "TOKENIZER_MODEL", Data: tokenizer}),
		"gesture.task": bundletest.Task(model("detector.tflite", vision), model("classifier.tflite", vision)),
	}
})

func writeLanguageFiles(folder string) error {
	for name, contents := range languageFiles() {
		if err := os.WriteFile(filepath.Join(folder, name), contents, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func TestTimeLeft(t *testing.T) {
	for want, got := range map[string]string{
		", 1m30s left": timeLeft(10*time.Second, 10, 90),
		"":             timeLeft(time.Second, 1, 90) + timeLeft(time.Minute, 0, 90),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
