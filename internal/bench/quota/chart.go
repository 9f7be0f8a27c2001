package main

import (
	"bytes"
	"fmt"
	"image/color"
	"os"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
)

// drawChart draws two panels for each row of results: the quota used, and what that cost.
func drawChart(file string, results []result) error {
	var rows [][]*plot.Plot
	for len(results) > 0 {
		n := 1
		for n < len(results) && results[n].row == results[0].row {
			n++
		}
		row := slices.Clone(results[:n])
		results = results[n:]
		slices.Reverse(row) // bars are drawn from the bottom up

		used, err := bars(row[0].row+": quota used", row, 100, "%.1f%%", func(r result) float64 { return r.used })
		if err != nil {
			return err
		}
		cost, err := bars("requests throttled", row, 100, "%.2f%%", func(r result) float64 { return r.throttled })
		if row[0].row == interactive {
			cost, err = bars("median wait of an urgent call", row, 6000, "%.0f ms", func(r result) float64 { return r.wait.Seconds() * 1000 })
		}
		if err != nil {
			return err
		}
		rows = append(rows, []*plot.Plot{used, cost})
	}

	image := vgimg.NewWith(vgimg.UseWH(24*vg.Centimeter, vg.Length(len(rows))*3.2*vg.Centimeter), vgimg.UseDPI(120))
	tiles := plot.Align(rows, draw.Tiles{Rows: len(rows), Cols: 2, PadX: 12, PadY: 12, PadTop: 6, PadBottom: 6, PadLeft: 6}, draw.New(image))
	for i, row := range rows {
		for j, p := range row {
			p.Draw(tiles[i][j])
		}
	}
	var png bytes.Buffer
	if _, err := (vgimg.PngCanvas{Canvas: image}).WriteTo(&png); err != nil {
		return err
	}
	return os.WriteFile(file, png.Bytes(), 0o644)
}

func bars(title string, results []result, most float64, format string, value func(result) float64) (*plot.Plot, error) {
	p := plot.New()
	var names []string
	var labels plotter.XYLabels
	for i, r := range results {
		bar, err := plotter.NewBarChart(plotter.Values{min(value(r), most)}, 9)
		if err != nil {
			return nil, err
		}
		bar.Horizontal, bar.XMin, bar.LineStyle.Width, bar.Color = true, float64(i), 0, color.Gray{Y: 170}
		if r.client == ours {
			bar.Color = color.RGBA{G: 114, B: 178, A: 255}
		}
		p.Add(bar)
		names = append(names, r.client)
		labels.XYs = append(labels.XYs, plotter.XY{X: min(value(r), most), Y: float64(i)})
		labels.Labels = append(labels.Labels, fmt.Sprintf(format, value(r)))
	}
	text, err := plotter.NewLabels(labels)
	if err != nil {
		return nil, err
	}
	text.Offset = vg.Point{X: 4, Y: -3}
	p.Add(text)
	p.Title.Text = title
	p.NominalY(names...)
	p.HideX()
	p.X.Min, p.X.Max = 0, most*1.2
	return p, nil
}
