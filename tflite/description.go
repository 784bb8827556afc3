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
	describedInputs      = 2
	describedOutputs     = 3
	describedSteps       = 4
	describedFiles       = 6

	stepOptions       = 0
	stepNormalization = 1
	normalizationMean = 0
	normalizationStd  = 1

	fileName        = 0
	fileKind        = 2
	fileAxisLabels  = 2
	fileValueLabels = 3
)

// readDescription sets the module's normalization and labels. No runtime reads a description,
// so one that is damaged is no reason to refuse the model: it then says nothing.
func readDescription(s *source, m *ir.Module) {
	if string(s.span(4, 4)) != descriptionIdentifier {
		return
	}
	subgraphs := s.root().children(descriptionSubgraphs)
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
			if scalar[uint8](step, stepOptions, 0) != stepNormalization {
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

// readLabels returns the lines of the first label file that an output names.
func readLabels(outputs []table, files []ir.Blob) []string {
	for _, output := range outputs {
		for _, file := range output.children(describedFiles) {
			kind, name := scalar[uint8](file, fileKind, 0), file.text(fileName)
			at := slices.IndexFunc(files, func(blob ir.Blob) bool { return blob.Name == name })
			if file.spend(len(files)) && at >= 0 && (kind == fileAxisLabels || kind == fileValueLabels) {
				return lines(file.source, files[at].Data)
			}
		}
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
