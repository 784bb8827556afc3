package tflite

import (
	"slices"
	"strings"

	"github.com/qtool-dev/qtool/ir"
)

// The metadata that tells apps how to feed a model, and the slots and tags in it that qtool reads.
const (
	descriptionName       = "TFLITE_METADATA"
	descriptionIdentifier = "M001"

	descriptionSubgraphs = 3

	describedInputs       = 2
	describedOutputs      = 3
	describedInputGroups  = 7
	describedOutputGroups = 8

	groupMembers = 1

	describedName      = 0
	describedAxisNames = 2
	describedContent   = 3
	describedSteps     = 4
	describedStats     = 5
	describedFiles     = 6

	contentKind    = 0
	contentFeature = 1
	contentImage   = 2

	statsMax = 0
	statsMin = 1

	stepOptions       = 0
	stepNormalization = 1
	normalizationMean = 0
	normalizationStd  = 1

	fileName            = 0
	fileKind            = 2
	fileAxisLabels      = 2
	fileValueLabels     = 3
	fileAxisCalibration = 4
)

// findDescription returns the place of the description in a module's metadata, or -1, and its root.
func findDescription(m *ir.Module) (int, table) {
	for i, blob := range m.Metadata {
		if blob.Name == descriptionName {
			return i, descriptionRoot(newSource(blob.Data))
		}
	}
	return -1, table{source: newSource(nil)}
}

func descriptionRoot(s *source) table {
	if string(s.span(4, 4)) != descriptionIdentifier {
		s.fail("it is no description")
	}
	return s.root()
}

// Images reports, for each input of the main function, whether TFLITE_METADATA has apps feed it an image: one that is
// declared so, or that has no declared content and the shape of a colour image. It returns nil without such metadata.
func Images(m *ir.Module) []bool {
	_, root := findDescription(m)
	subgraphs := root.children(descriptionSubgraphs)
	if len(subgraphs) == 0 {
		return nil
	}
	described, images := subgraphs[0].children(describedInputs), make([]bool, len(m.Funcs[0].Inputs))
	for i, v := range m.Funcs[0].Inputs[:min(len(described), len(images))] {
		kind := scalar[uint8](described[i].child(describedContent), contentKind, 0)
		images[i] = kind == contentImage || kind == 0 && len(v.Shape) == 4 && (v.Shape[3] == 3 || v.Shape[3] == 4)
	}
	return images
}

// readDescription sets the module's normalization and labels. No runtime reads a description,
// so one that is damaged is no reason to refuse the model: it then says nothing.
func readDescription(s *source, m *ir.Module) {
	subgraphs := descriptionRoot(s).children(descriptionSubgraphs)
	if len(subgraphs) == 0 || len(m.Funcs) == 0 {
		return
	}
	normalization := readNormalization(subgraphs[0].children(describedInputs), len(m.Funcs[0].Inputs))
	labels := readLabels(subgraphs[0].children(describedOutputs), m.Files)
	if s.err == nil {
		m.Normalization, m.Labels = normalization, labels
	}
}

func readNormalization(described []table, inputs int) []ir.Normalization {
	var found []ir.Normalization
	for i, input := range described[:min(len(described), inputs)] {
		for _, step := range input.children(describedSteps) {
			if !isNormalization(step) {
				continue
			}
			if found == nil {
				found = make([]ir.Normalization, inputs)
			}
			options := step.child(stepOptions + 1)
			found[i] = ir.Normalization{Mean: vector[float32](options, normalizationMean), Std: vector[float32](options, normalizationStd)}
		}
	}
	return found
}

func isNormalization(step table) bool {
	return scalar[uint8](step, stepOptions, 0) == stepNormalization
}

// readLabels returns the lines of the first label file that an output names.
func readLabels(outputs []table, files []ir.Blob) []string {
	for _, output := range outputs {
		for _, file := range output.children(describedFiles) {
			kind, text := scalar[uint8](file, fileKind, 0), appended(file.source, files, file.text(fileName))
			if text != nil && (kind == fileAxisLabels || kind == fileValueLabels) {
				return lines(file.source, text)
			}
		}
	}
	return nil
}

// appended returns the contents of the file with the given name, or nil.
func appended(s *source, files []ir.Blob, name string) []byte {
	if at := slices.IndexFunc(files, func(blob ir.Blob) bool { return blob.Name == name }); s.spend(len(files)) && at >= 0 {
		return files[at].Data
	}
	return nil
}

func lines(s *source, text []byte) []string {
	var found []string
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		if !s.spend(16) {
			break
		}
		found = append(found, strings.TrimRight(line, "\r\n"))
	}
	return found
}
