//go:build dist

package e2e

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

// inRepository returns the one file that matches a pattern.
func inRepository(t *testing.T, pattern string) string {
	root, err := filepath.Abs("..")
	require.NoError(t, err)
	found, _ := filepath.Glob(filepath.Join(root, pattern))
	require.Len(t, found, 1, "%s; run `make dist`", pattern)
	return found[0]
}

func program(path string) func() (string, error) { return func() (string, error) { return path, nil } }

// unpackImage puts the files of the image for this machine in Dir, and returns its entry point.
func (e *env) unpackImage() string {
	type descriptor struct {
		Digest   string
		Platform struct{ Architecture string }
	}
	type document struct {
		Manifests, Layers []descriptor
		Config            struct {
			descriptor
			Entrypoint []string
		}
	}
	e.tool("tar", "-xf", inRepository(e.t, "dist/*.oci.tar"))
	path := func(d descriptor) string { return "blobs/" + strings.Replace(d.Digest, ":", "/", 1) }
	read := func(path string) document { return decodeJSON[document](e.t, []byte(e.tool("cat", path))) }
	platforms := read(path(read("index.json").Manifests[0])).Manifests
	require.Len(e.t, platforms, 2)
	image := read(path(platforms[slices.IndexFunc(platforms, func(d descriptor) bool { return d.Platform.Architecture == runtime.GOARCH })]))
	e.tool("tar", "-xzf", path(image.Layers[0]))
	require.FileExists(e.t, filepath.Join(e.Dir, "etc/ssl/certs/ca-certificates.crt"))
	return read(path(image.Config.descriptor)).Config.Entrypoint[0]
}

func TestAJobRunsFromEachPackagedForm(t *testing.T) {
	t.Parallel()
	platform := "_linux_" + runtime.GOARCH
	// Each puts the programs under Dir, and says in which folder.
	for name, unpack := range map[string]func(e *env) string{
		"archive": func(e *env) string {
			e.tool("tar", "-xzf", inRepository(e.t, "dist/*"+platform+".tar.gz"))
			return "."
		},
		"deb": func(e *env) string {
			e.tool("dpkg-deb", "--extract", inRepository(e.t, "dist/*"+platform+".deb"), ".")
			require.Contains(e.t, e.tool("cat", "usr/lib/systemd/system/trino2es-worker.service"), "ExecStart=/usr/bin/trino2es-worker\n")
			return "usr/bin"
		},
		"image": func(e *env) string { return filepath.Dir(e.unpackImage()) },
		"git": func(e *env) string {
			e.tool("git", "clone", "--quiet", "file://"+inRepository(e.t, "."), "clone")
			e.tool("make", "-C", "clone", "install", "PREFIX="+e.Dir)
			require.NoError(e.t, os.RemoveAll(filepath.Join(e.Dir, "clone")))
			return "bin"
		},
	} {
		t.Run(name, func(t *testing.T) {
			e := newEnv(t)
			bin := filepath.Join(e.Dir, unpack(e))
			e.startWorker(program(filepath.Join(bin, "trino2es-worker")))
			job := e.Job("SELECT * FROM tpch.tiny.orders", object{"key": "orderkey", "time_zone": "Europe/Berlin"})
			for _, want := range []tally{{Rows: 15000, Written: 15000}, {Rows: 15000, Unchanged: 15000}} {
				require.Equal(t, want, e.start(program(filepath.Join(bin, "trino2es")), "", "run", job, "--json").Result(0).tally)
			}
		})
	}
}

func TestEveryPackagedFileHasItsChecksum(t *testing.T) {
	e := newEnv(t)
	e.Dir = inRepository(t, "dist")
	require.Equal(t, 8, strings.Count(e.tool("sha256sum", "--check", "checksums.txt"), ": OK"), "four archives, two .deb files, the image and the chart")
}

type probe struct {
	Get struct{ Path string } `yaml:"httpGet"`
}

// rendered has the parts of the chart's objects that reach a worker.
type rendered struct {
	Data map[string]string
	Spec struct {
		Template struct {
			Spec struct {
				Containers []struct {
					Args      []string
					Env       []struct{ Name, Value string }
					Liveness  probe `yaml:"livenessProbe"`
					Readiness probe `yaml:"readinessProbe"`
				}
			}
		}
	}
}

func TestAWorkerStartsAsThePackagedChartSays(t *testing.T) {
	e := newEnv(t)
	helm, chart := strings.TrimSpace(e.tool(inRepository(t, "dev/dist"), "helm")), inRepository(t, "dist/*.tgz")
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	require.NoError(t, free.Close())
	values := e.File("values.json", encodeJSON(t, object{
		"env":         object{"TRINO_URL": trinoURL, "TEMPORAL_ADDRESS": temporalAddress, "TEMPORAL_TASK_QUEUE": e.Name, "TEMPORAL_TLS": false},
		"connections": object{"elasticsearch": object{"search": object{"url": e.SearchURL, "api_key_file": "/run/secrets/trino2es/key"}}},
		"listen":      object{"host": "127.0.0.1", "port": free.Addr().(*net.TCPAddr).Port},
		"secretFiles": "keys", "envFromSecrets": []string{"passwords"}, "tables": object{"persistent": true},
	}))
	e.tool(helm, "lint", "--strict", chart)
	e.tool(helm, "lint", "--strict", chart, "--values", values)
	// The pod's volumes are folders under Dir.
	mounted := strings.NewReplacer("/etc/trino2es", e.Dir, "/run/secrets/trino2es", e.Dir, "/var/lib/trino2es", e.Dir)
	render := func(template string) (r rendered) {
		text := e.tool(helm, "template", "sync", chart, "--values", values, "--show-only", "templates/"+template+".yaml")
		require.NoError(t, yaml.Unmarshal([]byte(mounted.Replace(text)), &r))
		return r
	}
	e.File("key", "id:key")
	e.File("connections.yaml", render("connections").Data["connections.yaml"])
	container, pod := render("workers").Spec.Template.Spec.Containers[0], e.With(t)
	pod.vars = nil
	for _, variable := range container.Env {
		pod.Setenv(variable.Name, variable.Value)
	}
	pod.startWorker(program(filepath.Join(e.Dir, e.unpackImage())), container.Args...)
	for _, p := range []probe{container.Liveness, container.Readiness} {
		e.Eventually(p.Get.Path+" to answer", func() bool {
			status, _, _ := roundTrip(http.MethodGet, fmt.Sprint("http://", free.Addr(), p.Get.Path), "", nil)
			return status == http.StatusOK
		})
	}
	require.Equal(t, 3, e.Sync(e.Job(numbered(3), object{"elasticsearch": "search"})).Written)
}

// Kubernetes refuses an upgrade that changes the claims of a StatefulSet with the same name.
func TestTheChartGivesOtherClaimsAnotherName(t *testing.T) {
	e := newEnv(t)
	helm, chart := strings.TrimSpace(e.tool(inRepository(t, "dev/dist"), "helm")), inRepository(t, "deploy/helm/trino2es")
	for _, release := range []string{"sync", strings.Repeat("long", 13)} {
		claimsByName := map[string]string{}
		for _, values := range []string{
			"tables.persistent=false", "tables.size=1Gi", "tables.persistent=true", "tables.persistent=true,replicas=5",
			"tables.persistent=true,tables.size=1Gi", "tables.persistent=true,tables.storageClass=fast",
		} {
			var set struct {
				Metadata struct{ Name string }
				Spec     struct {
					Claims []object `yaml:"volumeClaimTemplates"`
				}
			}
			text := e.tool(helm, "template", release, chart, "--set", values, "--show-only", "templates/workers.yaml")
			require.NoError(t, yaml.Unmarshal([]byte(text), &set))
			require.Regexp(t, `^[a-z0-9-]{1,52}$`, set.Metadata.Name)
			claims := encodeJSON(t, set.Spec.Claims)
			if earlier, seen := claimsByName[set.Metadata.Name]; seen {
				require.Equal(t, earlier, claims, values)
			}
			claimsByName[set.Metadata.Name] = claims
		}
		require.Len(t, claimsByName, 4, "the same claims keep their name")
	}
}
