package host

import (
	"context"
	"fmt"
)

// stopWorking records why the client's workers get no more work. The first reason stays.
func (c *Client) stopWorking(err error) {
	c.fail(fmt.Errorf("the worker gets no more work, as the Temporal at %s keeps refusing its polls in the namespace %q (%w); "+
		"check that the namespace exists, and that the credentials may poll its task queues", Address(), Namespace(), err))
}

// Working ends, with the cause, when the worker has stopped polling for good. The process should then end too.
func (w *Worker) Working() context.Context { return w.client.working }

// Healthy fails if the worker has stopped polling, or Temporal refuses its polls. An outage of Temporal is not the
// worker's fault, and a restart would not help.
func (w *Worker) Healthy() error {
	if err := context.Cause(w.Working()); err != nil {
		return err
	}
	if refused, err := w.client.polls.failure(); refused {
		return err
	}
	return nil
}

// Ready fails unless the worker can get work now.
func (w *Worker) Ready(ctx context.Context) error {
	if err := w.Healthy(); err != nil {
		return err
	}
	if err := Ping(ctx, w.client); err != nil {
		return fmt.Errorf("Temporal does not answer: %w", err)
	}
	_, err := w.client.polls.failure()
	return err
}
