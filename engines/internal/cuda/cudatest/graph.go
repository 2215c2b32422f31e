package cudatest

import (
	"errors"

	"assay/engines/internal/cuda"
)

const captureInvalidated cuda.Code = 901

// capture is a graph being recorded.
type capture struct {
	tasks   []task
	invalid error
}

type graph struct {
	tasks []task
	last  clock // the end of its latest replay
}

// invalidate spoils the capture, and returns the violation that did it.
func (c *capture) invalidate(why string) error {
	c.invalid = &cuda.Error{Code: captureInvalidated, Text: "the capture is invalidated: " + why}
	return errors.New(why)
}

// BeginCapture implements cuda.Driver.
func (d *Driver) BeginCapture(handle cuda.Handle) error {
	return d.asking("BeginCapture", handle, func(c *deviceContext, s *stream) error {
		s.capture = new(capture)
		c.captures[threadID()] = s.capture
		return nil
	})
}

// EndCapture implements cuda.Driver.
func (d *Driver) EndCapture(handle cuda.Handle) (cuda.Handle, error) {
	s, g := handle.(*stream), new(graph)
	return g, d.inContext("EndCapture", func(c *deviceContext) error {
		capture := s.capture
		switch {
		case capture == nil:
			return errors.New("the stream did not begin a capture")
		case c.captures[threadID()] != capture:
			return capture.invalidate("a capture must end on the thread that began it")
		}
		delete(c.captures, threadID())
		s.capture = nil
		if capture.invalid == nil {
			g.tasks, c.owned[g] = capture.tasks, "EndCapture"
		}
		return capture.invalid
	})
}

// LaunchGraph implements cuda.Driver.
func (d *Driver) LaunchGraph(handle, graphHandle cuda.Handle) error {
	g := graphHandle.(*graph)
	return d.queuing("LaunchGraph", handle, func(c *deviceContext, s *stream) error {
		if s.capture != nil {
			return errors.New("a graph cannot be replayed in a capture")
		}
		if err := c.check(g); err != nil {
			return err
		}
		d.counts.GraphLaunches++
		s.clock = s.clock.joined(g.last)
		for _, t := range g.tasks {
			c.enqueue(s, t)
		}
		g.last = s.clock
		return nil
	})
}

// DestroyGraph implements cuda.Driver.
func (d *Driver) DestroyGraph(g cuda.Handle) error { return d.release("DestroyGraph", g, nil) }
