package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// sourceFormat is what models are converted to .tflite from. In lines, SOURCE stands for the path.
type sourceFormat struct{ is, how, lines string }

const (
	withTensorFlow = "in Python with TensorFlow"
	withTorch      = "in Python with litert-torch, with an example of your input's shape"
	convertTF      = "\n" + `open("float.tflite", "wb").write(converter.convert())`
	convertTorch   = "\n" + `litert_torch.convert(model, (torch.randn(1, 3, 224, 224),)).export("float.tflite")`
)

var (
	savedModel = sourceFormat{"a TensorFlow SavedModel", withTensorFlow,
		"import tensorflow as tf\nconverter = tf.lite.TFLiteConverter.from_saved_model(SOURCE)" + convertTF}
	kerasModel = sourceFormat{"a Keras model", withTensorFlow,
		"import tensorflow as tf\nmodel = tf.keras.models.load_model(SOURCE, compile=False)\nconverter = tf.lite.TFLiteConverter.from_keras_model(model)" + convertTF}
	frozenGraph = sourceFormat{"a frozen TensorFlow graph", withTensorFlow + ", with the names of your inputs and outputs",
		"import tensorflow as tf\n" + `converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(SOURCE, ["input"], ["output"])` + convertTF}
	torchModel = sourceFormat{"a PyTorch model or its weights", withTorch,
		"import litert_torch, torch\nmodel = torch.load(SOURCE, weights_only=False).eval()  # This runs code from the file.\n" +
			"# If that gives only weights, or TorchScript: build the model from its class, load them, and call eval()." + convertTorch}
	torchProgram = sourceFormat{"an exported PyTorch program", "in Python with litert-torch",
		"import litert_torch, torch\nprogram = torch.export.load(SOURCE)\n" + `litert_torch.convert(program.module(), *program.example_inputs).export("float.tflite")`}
	safeTensors = sourceFormat{"a safetensors file, which has weights and no graph", withTorch,
		"import litert_torch, safetensors.torch, torch\nmodel = YourModel().eval()\nsafetensors.torch.load_model(model, SOURCE)" + convertTorch}
	onnxModel = sourceFormat{"an ONNX model", "with onnx2tf, and take the file in converted/ that ends in _float32.tflite",
		"pip install onnx2tf\nonnx2tf -i SOURCE -o converted"}
)

// These know a format by the name of a file in its archive, and by its first bytes.
var (
	formatByMember = map[string]*sourceFormat{"model.weights.h5": &kerasModel, "archive_format": &torchProgram, "data.pkl": &torchModel}
	formatByStart  = []struct {
		start  *regexp.Regexp
		format *sourceFormat
	}{
		{regexp.MustCompile(`^.HDF\r\n`), &kerasModel},
		{regexp.MustCompile(`(?s)^.{1,8}\x00\x00\x00\x00\{"`), &safeTensors},
		{regexp.MustCompile(`^\x08[\x03-\x1f][\x12\x1a\x22\x28\x3a]`), &onnxModel},
	}
	formatByExtension = map[string]*sourceFormat{".onnx": &onnxModel, ".pb": &frozenGraph, ".pt": &torchModel, ".pth": &torchModel}
)

// unconverted gives the lines that convert a model of another framework, or nil if the file is none.
// data is nil if the path could not be read, as for a folder.
func unconverted(source string, data []byte) error {
	format, given := formatOf(source, data), source
	if filepath.Base(source) == "saved_model.pb" && data != nil {
		format, source = &savedModel, filepath.Dir(source)
	}
	if format == nil {
		return nil
	}
	quoted := strconv.Quote(source)
	if format == &onnxModel {
		quoted = "'" + strings.ReplaceAll(source, "'", `'\''`) + "'"
	}
	return fmt.Errorf("%s: this is no .tflite model, but %s. Convert it, in float, %s:\n\n    %s", given, format.is, format.how,
		strings.NewReplacer("SOURCE", quoted, "\n", "\n    ").Replace(format.lines))
}

func formatOf(source string, data []byte) *sourceFormat {
	for _, name := range []string{"saved_model.pb", "saved_model.pbtxt"} {
		if _, err := os.Stat(filepath.Join(source, name)); err == nil {
			return &savedModel
		}
	}
	start := data[:min(len(data), 16)]
	if len(start) < 8 || string(start[4:8]) == "TFL3" || bytes.HasPrefix(start, []byte("version https")) { // It has a fault of its own.
		return nil
	}
	if archive, _ := zip.NewReader(bytes.NewReader(data), int64(len(data))); archive != nil {
		for _, file := range archive.File {
			if format := formatByMember[path.Base(file.Name)]; format != nil {
				return format
			}
		}
	}
	for _, known := range formatByStart {
		if known.start.Match(start) {
			return known.format
		}
	}
	return formatByExtension[strings.ToLower(filepath.Ext(source))]
}
