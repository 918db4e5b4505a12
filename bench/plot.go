package main

import (
	"image/color"
	"path/filepath"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"
)

// Blue and orange, which the colour-blind can tell apart.
var colours = []color.Color{color.RGBA{0x00, 0x72, 0xb2, 0xff}, color.RGBA{0xe6, 0x9f, 0x00, 0xff}}

type series struct {
	name   string
	points plotter.XYs
	colour int
	dashed bool // it is a formula, and has no marks
}

type axes struct{ x, y string }

func (a axes) newPlot() *plot.Plot {
	p := plot.New()
	p.X.Label.Text = a.x
	p.Y.Label.Text = a.y
	p.Y.Min = 0
	grid := plotter.NewGrid()
	grid.Vertical.Color = nil
	grid.Horizontal.Color = color.Gray{Y: 0xdd}
	p.Add(grid)
	return p
}

func (s *session) savePlot(p *plot.Plot, name string) error {
	return p.Save(7*vg.Inch, 4*vg.Inch, filepath.Join(s.out, name))
}

// drawLines marks the x axis at the points of the first line.
func (s *session) drawLines(name string, a axes, logX bool, all []series) error {
	p := a.newPlot()
	if logX {
		p.X.Scale = plot.LogScale{}
	}
	var ticks plot.ConstantTicks
	for _, point := range all[0].points {
		ticks = append(ticks, plot.Tick{Value: point.X, Label: strconv.Itoa(int(point.X))})
	}
	p.X.Tick.Marker = ticks
	for i, one := range all {
		line, marks, err := plotter.NewLinePoints(one.points)
		if err != nil {
			return err
		}
		line.Color = colours[one.colour]
		marks.Color = colours[one.colour]
		marks.Shape = plotutil.Shape(i % 3)
		marks.Radius = 3
		if one.dashed {
			line.Dashes = plotutil.Dashes(1)
			marks.Shape = nil
		}
		p.Add(line, marks)
		p.Legend.Add(one.name, line, marks)
	}
	return s.savePlot(p, name)
}

// drawBars has a group for each label, with a bar for each series.
func (s *session) drawBars(name string, a axes, labels []string, all []series) error {
	const width = 40
	p := a.newPlot()
	for i, one := range all {
		bars, err := plotter.NewBarChart(plotter.YValues{XYer: one.points}, width)
		if err != nil {
			return err
		}
		bars.Color = colours[i]
		bars.LineStyle.Width = 0
		bars.Offset = width * vg.Length(2*i+1-len(all)) / 2
		var values []string
		for _, point := range one.points {
			values = append(values, digits(point.Y))
		}
		tops, err := plotter.NewLabels(plotter.XYLabels{XYs: one.points, Labels: values})
		if err != nil {
			return err
		}
		tops.Offset = vg.Point{X: bars.Offset - width/2, Y: 2}
		p.Add(bars, tops)
		p.Legend.Add(one.name, bars)
	}
	p.NominalX(labels...)
	p.Legend.Top = true
	p.Y.Max = 1.25 * p.Y.Max // room for the legend
	return s.savePlot(p, name)
}
