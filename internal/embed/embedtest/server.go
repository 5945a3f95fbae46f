package embedtest

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
)

// Limits bound one request. Zero is no limit.
type Limits struct{ Inputs, Bytes int }

// Fault may answer a request in the server's place.
type Fault func(w http.ResponseWriter, texts []string) (answered bool)

// Server is a Model behind OpenAI's interface, on loopback. As real servers may, it answers out of order,
// refuses a whole request for one text, and echoes texts and keys in its errors.
type Server struct {
	*Model
	// URL is for EMBEDDINGS_URL.
	URL string

	http     *httptest.Server
	requests atomic.Int64
	// The model's lock guards these.
	limits Limits
	key    string
	fault  Fault
}

// NewServer starts a server.
func NewServer() *Server {
	s := &Server{Model: NewModel()}
	routes := http.NewServeMux()
	routes.HandleFunc("POST /v1/embeddings", s.serve)
	s.http = httptest.NewServer(routes)
	s.URL = s.http.URL + "/v1"
	return s
}

// Close stops the server, once its requests have ended.
func (s *Server) Close() { s.http.Close() }

// Requests counts all that have come, whatever their answer.
func (s *Server) Requests() int { return int(s.requests.Load()) }

// SetLimits makes the server refuse larger requests.
func (s *Server) SetLimits(limits Limits) {
	defer s.lock()()
	s.limits = limits
}

// RequireKey makes the server refuse requests without the key.
func (s *Server) RequireKey(key string) {
	defer s.lock()()
	s.key = key
}

// Fault shows each request to fault from now on. Nil ends that.
func (s *Server) Fault(fault Fault) {
	defer s.lock()()
	s.fault = fault
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.requests.Add(1)
	var request struct {
		Model string   `json:"model"`
		Input []string `json:"input"`
	}
	if err := json.UnmarshalRead(r.Body, &request); err != nil {
		Fail(w, http.StatusBadRequest, err.Error())
		return
	}
	texts := request.Input
	s.mu.Lock()
	limits, key, fault := s.limits, s.key, s.fault
	s.mu.Unlock()
	if fault != nil && fault(w, texts) {
		return
	}
	if err := s.admit(texts); err != nil {
		Fail(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	bytes := len(strings.Join(texts, ""))
	refused := slices.IndexFunc(texts, s.isRefused)
	switch authorization := r.Header.Get("Authorization"); {
	case key != "" && authorization != "Bearer "+key:
		Fail(w, http.StatusUnauthorized, "wrong key: "+authorization)
	case dimensions(request.Model) == 0:
		Fail(w, http.StatusNotFound, "no model is called "+request.Model)
	case limits.Inputs > 0 && len(texts) > limits.Inputs:
		Fail(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("%d inputs are more than %d", len(texts), limits.Inputs))
	case limits.Bytes > 0 && bytes > limits.Bytes:
		Fail(w, http.StatusBadRequest, fmt.Sprintf("%d tokens are more than %d", bytes, limits.Bytes))
	case refused >= 0:
		Fail(w, http.StatusUnprocessableEntity, "cannot embed "+texts[refused])
	default:
		s.answer(w, request.Model, texts)
	}
}

func (s *Server) answer(w http.ResponseWriter, model string, texts []string) {
	type item struct {
		Index     int       `json:"index"`
		Embedding []float32 `json:"embedding"`
	}
	items := make([]item, len(texts))
	for i, text := range texts {
		items[i] = item{i, s.vector(model, text)}
	}
	slices.Reverse(items)
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, map[string][]item{"data": items}) // the client may have gone
}

// Fail answers with an error in OpenAI's form.
func Fail(w http.ResponseWriter, status int, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, map[string]map[string]string{"error": {"message": message}}) // the client may have gone
}
