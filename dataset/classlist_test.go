package dataset_test

import (
	"strings"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
)

func TestClassListsInEverySpelling(t *testing.T) {
	photos := files{"d/Bag/a.png": solid(1, 1, 1), "d/ankle_boot/a.png": solid(2, 2, 2)}
	for _, text := range []string{
		"Ankle boot\nCoat\nBag", "2 Bag\n0 Ankle boot\n1 Coat", "2\tBag\r\n\r\n0\tAnkle boot\r\n1\tCoat\r\n", "02: Bag\n00: Ankle boot\n01: Coat",
		"3. Bag\n1. Ankle boot\n2. Coat", "id,name\n2,Bag\n0,\"Ankle boot\"\n1,Coat", "2 Bag\n0 Ankle boot", "Bag 2\nCoat 1\nAnkle boot 0", "name;id\nBag;2\nCoat;1\nAnkle boot;0",
		"# Clothes\nindex,mid,name\n---\n2,/m/2,Bag\n0,/m/0,Ankle boot\n1,/m/1,\"Coat, long\"",
		`["Ankle boot", "\ud83e\udde5", "Bag"]`, "\ufeff[\n\t\"Ankle boot\",\n\t\"Coat\",\n\t\"Bag\"\n]\n", "['Ankle boot', 'Coat', 'Bag']", "[Ankle boot, Coat, Bag]",
		`{"2": "Bag", "0": "Ankle boot", "1": "Coat"}`, `{"Bag": 2, "Coat": 1, "Ankle boot": 0}`, "{2: 'Bag',\n 0: 'Ankle boot',\n 1: 'Coat'}",
		`{"2": ["n03", "Bag"], "0": ["n01", "Ankle boot"], "1": ["n02", "Coat"]}`, `{"size": 3, "id2label": {"0": "Ankle boot", "2": "Bag"}}`,
		`[{"id": 2, "name": "Bag"}, {"id": 0, "name": "Ankle boot"}]`, "nc: 3\nnames:\n  2: Bag\n  1: Coat\n  0: Ankle boot\n", "- Ankle boot\n- Coat\n- Bag",
	} {
		classes, err := dataset.ReadClasses(strings.NewReader(text))
		if err != nil {
			t.Errorf("%q: %v", text, err)
		}
		runCases(t, []openCase{{name: text, model: "x: uint8[1,3,1,1]", files: photos, opts: dataset.Options{Classes: classes}, want: "...[1 1 1] is 2; ...[2 2 2] is 0"}})
	}
}

func TestNumbersAndBracketsInNames(t *testing.T) {
	for _, text := range []string{
		"50 mph\n30 mph\nstop", "50 mph\n30 mph", "Boeing 747\nAirbus 320", "stage 2\nstage 1", "8-12\n0-2", "2\n0\n1", "[PAD]\n[UNK]\na", "[\n]\na",
		"2 door coupe\n4 door sedan\n2 door van", "01443537 goldfish\n01440764 tench", "background\n2 dog\n1 cat", "-\n=", ",\n0 a\nb",
	} {
		if classes, err := dataset.ReadClasses(strings.NewReader(text)); strings.Join(classes, "\n") != text {
			t.Errorf("%q gives %q, %v", text, classes, err)
		}
	}
}

func TestBadClassLists(t *testing.T) {
	for text, want := range map[string]string{
		"0 cat\n1 dog\n1 bird": `"dog" and "bird" both have the number 1`, `["cat", "dog"`: "begins as JSON", `{"cat": "a pet"}`: "no list of classes",
		"[]": "not a list of classes", `{"-1": "none"}`: "numbers -1", "item {\n id: 1\n}": "label map", "cat\n\ndog": "line 2 is blank",
	} {
		if _, err := dataset.ReadClasses(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want %q", text, err, want)
		}
	}
}

func FuzzReadClasses(f *testing.F) {
	for _, text := range []string{"id,name\n1,a\n0,b", "a 1\nb 2", `{"names": [{"id": 0, "name": "a"}]}`, "names:\n  0: [a, b]\n  1: &c c", ",0"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if classes, err := dataset.ReadClasses(strings.NewReader(text)); err == nil && strings.Join(classes, "") == "" {
			t.Errorf("no class in %q", classes)
		}
	})
}
