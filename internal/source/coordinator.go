package source

import (
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
)

// CoordinatorID returns an id that is the same under each address of one coordinator. It runs no query.
func CoordinatorID(ctx context.Context, conn Connection) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, conn.URL+"/v1/status", nil)
	if err != nil {
		return "", err
	}
	// Trino tells anyone, but a gateway in front of it may not.
	switch {
	case conn.Password != "":
		request.SetBasicAuth(conn.User, conn.Password)
	case conn.Token != "":
		request.Header.Set("Authorization", "Bearer "+conn.Token)
	}
	transport := conn.newTransport()
	defer transport.CloseIdleConnections()
	response, err := conn.authorize(transport).RoundTrip(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()

	// A node's id is not enough: it is often copied from one cluster's settings to another's.
	var node struct {
		ID          string `json:"nodeId"`
		Environment string `json:"environment"`
		Address     string `json:"internalAddress"`
		Version     struct {
			Name string `json:"version"`
		} `json:"nodeVersion"`
	}
	if err := json.UnmarshalRead(io.LimitReader(response.Body, 16<<20), &node); err != nil || node.ID == "" {
		return "", fmt.Errorf("Trino at %s did not give its status (HTTP %d)", conn.URL, response.StatusCode)
	}
	return fmt.Sprintf("%.8x", sha256.Sum256(fmt.Appendf(nil, "%q", node))), nil
}
