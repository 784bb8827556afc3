package dataset_test

import (
	"bytes"
	"image"
	"image/png"
	"maps"
	"testing"

	"github.com/qtool-dev/qtool/dataset"
)

const square = "x: uint8[1,4,4,1]"

func fitted(resize string) dataset.Options {
	return dataset.Options{Images: dataset.ImageOptions{Resize: resize}}
}

// withPhotos adds two images of 4x2 pixels.
func withPhotos(more files) files {
	maps.Copy(more, files{"d/images/val/a.png": solid(1, 1, 1), "d/images/val/b.png": solid(2, 2, 2)})
	return more
}

func TestEachFormGivesTheSameBoxes(t *testing.T) {
	const coco = `{"images": [{"id": 7, "file_name": "a.png", "width": 400, "height": 200}, {"id": "b", "file_name": "b.png"}],
		"annotations": [{"image_id": 7, "category_id": 2.0, "bbox": [0, 0, "200", 100]}], "categories": [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}]}`
	table := func(header, box string) files {
		return files{"d/boxes.csv": header + "\nimages/val/a.png," + box + "\nimages/val/b.png,,,,,\n"}
	}
	forms := map[string]struct {
		files  files
		source string
	}{
		"YOLO":            {files{"d/labels/val/a.txt": "1 0.25 0.25 0.5 0.5\n"}, "d/images/val"},
		"YOLO's root":     {files{"d/labels/val/a.txt": "\ufeff1.0\t0,25 0,25 0,5 0,5\r\n\r\n", "d/labels/val/b.txt": ""}, "d"},
		"YOLO's outlines": {files{"d/labels/val/a.TXT": "1 0 0 0.5 0.1 0.2 0.5"}, "d/images"},
		"COCO":            {files{"d/annotations/instances_val.json": coco}, "d/annotations/instances_val.json"},
		"centres":         {table("file,class,cx,cy,w,h", "1,0.25,0.25,0.5,0.5"), "d/boxes.csv"},
		"corners":         {table("filename,label,xmin,ymin,xmax,ymax", "dog,0,0,2,1"), "d/boxes.csv"},
		"corner and size": {table("Image,Class ID,Left,Top,Width,Height", "1,0,0,2,1"), "d/boxes.csv"},
	}
	for resize, box := range map[string]string{"stretch": "0 0 0.5 0.5", "pad": "0 0.25 0.5 0.5", "crop": "0 0 0.5 0.5"} {
		for name, form := range forms {
			opts := fitted(resize)
			opts.Classes = []string{"cat", "dog"}
			runCases(t, []openCase{{name + " " + resize, square, withPhotos(form.files), form.source, opts, "... holds [{1 " + box + " false}]; ... holds []..."}})
		}
	}
}

func TestCropCutsBoxes(t *testing.T) {
	labels := withPhotos(files{"d/labels/val/a.txt": "0 0.1 0.5 0.2 1\n1 0.75 0.5 0.25 0.5"})
	runCases(t, []openCase{{"crop", square, labels, "d/images", fitted("crop"), "... holds [{1 0.75 0.25 1 0.75 false}]; ... holds []"}})
}

func TestFaultyBoxes(t *testing.T) {
	var cases []openCase
	for want, c := range map[string][2]string{
		"...a.txt: line 2 has 4 values; write CLASS X Y...":              {"d/labels/val/a.txt", "0 .5 .5 .1 .1\n0 .5 .5 .1"},
		`...a.txt: line 1 has "120"; ...shares of the image...`:          {"d/labels/val/a.txt", "0 120 80 10 10"},
		`...a.txt: line 1: the class "dog" is no whole number...`:        {"d/labels/val/a.txt", "dog .5 .5 .1 .1"},
		"b.csv: ...line 2...negative size...":                            {"b.csv", "file,x1,y1,x2,y2\nd/images/val/a.png,3,0,1,2"},
		"...a box begins at 30, 0, outside the image of 4x2...":          {"b.csv", "file,x1,y1,x2,y2\nd/images/val/a.png,30,0,40,2"},
		"b.csv: x and y may be a box's centre or its corner...":          {"b.csv", "file,x,y,w,h\nd/images/val/a.png,.5,.5,.1,.1"},
		`b.csv: the class "dog" has no number...`:                        {"b.csv", "file,class,x1,y1,x2,y2\nd/images/val/a.png,dog,0,0,2,2"},
		`c.json: its image "lost.png" is in none of the folders...`:      {"c.json", `{"images": [{"id": 1, "file_name": "lost.png"}]}`},
		"c.json: these are no whole COCO annotations (unexpected EOF...": {"c.json", `{"images": [{"id": 1, "file_name": "d/images/val/a.png"}`},
		"b.csv: it has three columns of a box...":                        {"b.csv", "file,x1,y1,x2\nd/images/val/a.png,0,0,2"},
		"c.json: annotation 1 has ...the bbox [NaN 0 1 1]...": {
			"c.json", `{"images": [{"id": 1, "file_name": "d/images/val/a.png"}], "annotations": [{"image_id": 1, "category_id": 1, "bbox": [null, 0, 1, 1]}]}`},
		"c.json: annotation 1 has ...the category_id 1e+30...": {
			"c.json", `{"images": [{"id": 1, "file_name": "d/images/val/a.png"}], "annotations": [{"image_id": 1, "category_id": 1e30, "bbox": [0, 0, 1, 1]}]}`},
		"...a.png: a box reaches from 0, 0 to 1, +Inf; give finite...": {
			"c.json", `{"images": [{"id": 1, "file_name": "d/images/val/a.png"}], "annotations": [{"image_id": 1, "category_id": 1, "bbox": [0, 0, 1, "Inf"]}]}`},
		"c.json: annotation 1 has the image_id 2...": {
			"c.json", `{"images": [{"id": 1, "file_name": "d/images/val/a.png"}], "annotations": [{"image_id": 2, "bbox": [0, 0, 1, 1]}]}`},
	} {
		source := c[0]
		if source[0] == 'd' {
			source = "d/images"
		}
		cases = append(cases, openCase{want, square, withPhotos(files{c[0]: c[1]}), source, dataset.Options{}, "error: " + want})
	}
	runCases(t, cases)
}

func TestMasks(t *testing.T) {
	grey := func(width int, pixels ...uint8) string {
		var file bytes.Buffer
		check(png.Encode(&file, &image.Gray{Pix: pixels, Stride: width, Rect: image.Rect(0, 0, width, len(pixels)/width)}))
		return file.String()
	}
	with := func(header, mask string) files {
		return withPhotos(files{"m.csv": header + "d/images/val/a.png,masks/a.png\n", "masks/a.png": mask})
	}
	mask := grey(4, 0, 1, 2, 3, 4, 5, 6, 7)
	runCases(t, []openCase{
		{"stretch", square, with("image,mask\n", mask), "m.csv", fitted("stretch"), "... aims at [0 1 2 3 0 1 2 3 4 5 6 7 4 5 6 7]"},
		{"pad", square, with("", mask), "m.csv", fitted("pad"), "... aims at [-1 -1 -1 -1 0 1 2 3 4 5 6 7 -1 -1 -1 -1]"},
		{"crop", square, with("file,label\n", mask), "m.csv", fitted("crop"), "... aims at [1 1 2 2 1 1 2 2 5 5 6 6 5 5 6 6]"},
		{"another shape", square, with("", grey(2, 0, 1, 2, 3)), "m.csv", fitted("stretch"), "error: ...masks/a.png: the mask is 2x2, but its image is 4x2..."},
	})
}
