package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/qtool-dev/qtool/cmd/qtool/internal/checkpoint"
	"github.com/qtool-dev/qtool/dataset"
	"github.com/qtool-dev/qtool/internal/display"
	"github.com/qtool-dev/qtool/internal/drive"
	"github.com/qtool-dev/qtool/internal/graph"
	"github.com/qtool-dev/qtool/internal/language"
	"github.com/qtool-dev/qtool/internal/npy"
	"github.com/qtool-dev/qtool/ir"
	"github.com/qtool-dev/qtool/runtime"
	"github.com/urfave/cli/v2"
)

func init() {
	register(command{
		name: "run", args: "MODEL", summary: "run a model on samples and save its outputs",
		about: "Writes an array for each output, with the sample axis first. Quantized inputs and outputs are converted\n" +
			"from and to real values. An output whose shape varies becomes the arrays NAME/0, NAME/1 and so on.\n" +
			"A file whose name ends in .wav gets the model's waveform, sample after sample.",
		examples: []string{
			"qtool run model_int8.tflite --data test.npz -o outputs.npz",
			"qtool run audio.tflite --data clips/test --save-state state.npz -o outputs.npz",
		},
		flags: slices.Concat([]cli.Flag{
			samplesFlag("data", "run on `SAMPLES`", true),
			outputFlag("write the outputs to `FILE`, an .npz or a .wav"),
			countFlag("sample-rate", "give a .wav `N` frames a second", "that of the samples' WAV files"),
			&cli.BoolFlag{Name: "raw", Usage: "write quantized outputs as the integers that they are", DisableDefaultText: true},
			&cli.StringFlag{Name: "save-state", Usage: "write the variables to `FILE`, an .npz, after the last sample", TakesFile: true},
			&cli.StringFlag{Name: "restore-state", Usage: "start each sequence with the variables in `FILE`", TakesFile: true},
			jsonFlag, quietFlag,
		}, dataFlags, runtimeFlags, modelFlags),
		result: runResult{}, outputs: []string{"output", "save-state"},
		run: runRun,
	})
}

type runResult struct {
	Outputs []runOutput `json:"outputs" doc:"the arrays that were written"`
}

type runOutput struct {
	Name    string   `json:"name" doc:"the array's name"`
	Samples int      `json:"samples" doc:"the size of its first axis"`
	Type    ir.DType `json:"type" doc:"its element type"`
	Shape   ir.Shape `json:"shape" doc:"the shape of the first sample's output"`
}

func (r runResult) String() string {
	rows := [][]string{{"Output", "Samples", "Each"}}
	for _, o := range r.Outputs {
		rows = append(rows, []string{o.Name, strconv.Itoa(o.Samples), o.Type.String() + o.Shape.String()})
	}
	return display.Table(rows)
}

func runRun(c *call) error {
	extension := strings.ToLower(filepath.Ext(c.String("output")))
	if !slices.Contains([]string{"", ".npz", ".wav"}, extension) {
		c.warn(fmt.Sprintf("%s will be an .npz archive, whatever its name", c.String("output")))
	}
	program, err := c.compile(c.Args().First())
	if err != nil {
		return err
	}
	data, err := c.openData(program.Module(), "data")
	if err != nil {
		return err
	}
	defer data.Close()
	if program, err = language.Compile(c.ctx, program.Module(), data, program.Options()); err != nil {
		return fmt.Errorf("%s: %w", c.Args().First(), err)
	}
	job := drive.Job{Stage: "running"}
	if job.State, err = c.restoredState(program); err != nil {
		return err
	}
	var final map[string]ir.Tensor
	if c.IsSet("save-state") {
		if job.Start, err = c.captureState(program, data, &final); err != nil {
			return err
		}
	}
	var result runResult
	if extension == ".wav" {
		result, err = c.writeSound(program, data, job)
	} else if result, err = c.writeOutputs(program, data, job, true); errors.Is(err, npy.ErrRagged) { // The model declares a fixed shape for an output that has none.
		result, err = c.writeOutputs(program, data, job, false)
	}
	if err == nil && final != nil {
		err = c.writeFile(c.String("save-state"), func(w io.Writer) error { return checkpoint.Write(w, final) })
	}
	if err != nil {
		return err
	}
	return c.print(result)
}

// writeOutputs runs the samples into the output file. If it may trust declared shapes, the largest array goes
// straight there; the rest wait in a temporary file.
func (c *call) writeOutputs(program *runtime.Program, data dataset.Data, job drive.Job, trustShapes bool) (result runResult, err error) {
	err = c.writeFile(c.String("output"), func(w io.Writer) error {
		archive, largest := npy.NewWriter(w), 0
		for _, set := range data {
			for _, port := range set.Signature.Outputs {
				if v := set.Signature.Func.Outputs[port.Index]; trustShapes && v.Dynamic == nil && v.Bytes()*set.Len() > largest {
					largest = v.Bytes() * set.Len()
					archive.Expect(arrayName(data, set, port), set.Len())
				}
			}
		}
		for _, set := range data {
			job.Ordered = result.appender(archive, data, set, c.Bool("raw"))
			if err := drive.Run(c.ctx, set, []*runtime.Program{program}, job); err != nil {
				return err
			}
		}
		return archive.Close()
	})
	return result, err
}

func arrayName(data dataset.Data, set *dataset.Set, output ir.Port) string {
	if len(data) > 1 {
		return set.Signature.Key + "/" + output.Name
	}
	return output.Name
}

func (c *call) compile(path string) (*runtime.Program, error) {
	m, err := c.readModel(path)
	if err != nil {
		return nil, err
	}
	program, err := runtime.Compile(m.Module, c.runtimeOptions())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return program, nil
}

// appender returns a function that adds a sample's outputs to the archive, and lists them in r.
func (r *runResult) appender(archive *npy.Writer, data dataset.Data, set *dataset.Set, raw bool) func(drive.Result) error {
	return func(sample drive.Result) error {
		for port, t := range sample.Outputs[0] {
			name := arrayName(data, set, set.Signature.Outputs[port])
			if t.Quant != nil && !raw {
				t = ir.NewTensor(t.Shape, t.Floats())
			}
			if sample.Index == 0 {
				r.Outputs = append(r.Outputs, runOutput{name, set.Len(), t.DType, append(ir.Shape{}, t.Shape...)})
			}
			if err := archive.Append(name, t); err != nil {
				return err
			}
		}
		return nil
	}
}

// restoredState reads --restore-state, and checks that it fits the model.
func (c *call) restoredState(program *runtime.Program) (map[string]ir.Tensor, error) {
	if !c.IsSet("restore-state") {
		return nil, nil
	}
	state, err := checkpoint.ReadFile(c.String("restore-state"))
	if err != nil {
		return nil, err
	}
	if err := program.NewInstance().SetState(c.ctx, state); err != nil {
		return nil, fmt.Errorf("%s: %w", c.String("restore-state"), err)
	}
	return state, nil
}

// captureState returns the start of a job that leaves the state after the last sample in final.
func (c *call) captureState(program *runtime.Program, data dataset.Data, final *map[string]ir.Tensor) (func([]*runtime.Instance) func(drive.Result) error, error) {
	if len(graph.Variables(program.Module())) == 0 {
		return nil, fmt.Errorf("%s has no resource variables, so --save-state has nothing to save", c.Args().First())
	}
	if len(data) > 1 {
		return nil, fmt.Errorf("the samples feed %d signatures, each with a state of its own; for --save-state, choose one with --data SIGNATURE=FILE", len(data))
	}
	return func(instances []*runtime.Instance) func(drive.Result) error {
		return func(sample drive.Result) (err error) {
			if sample.Index == data[0].Len()-1 {
				*final, err = instances[0].State(c.ctx)
			}
			return err
		}
	}, nil
}
