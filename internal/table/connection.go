package table

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"trino2es/internal/credentials"
	"trino2es/internal/fault"
	"trino2es/internal/registry"
)

// Connection says how to reach a Kafka cluster.
type Connection struct {
	Brokers []string
	// TLS is nil for a plain-text listener.
	TLS *tls.Config
	// Mechanism is one of Mechanisms, or empty for no SASL.
	Mechanism      string
	User, Password string
	// OAuth and Extensions are for OAUTHBEARER, and AWS for AWS_MSK_IAM.
	OAuth      credentials.OAuth
	Extensions map[string]string
	AWS        credentials.AWS
	// Registry, if set, decodes the values and keys that were written for it. BinaryKeys leaves the keys as they are.
	Registry   registry.Connection
	BinaryKeys bool
	// MaxBytes limits the disk space of each view. Zero means no limit.
	MaxBytes int64
}

const (
	// answerTimeout bounds the requests that carry no records. They come first, so it is also the time to notice a dead broker.
	answerTimeout = 10 * time.Second
	// transferTimeout bounds the requests that carry records.
	transferTimeout = time.Minute
)

// The mechanisms that take no password.
const (
	OAuthBearer = "OAUTHBEARER"
	MSKIAM      = "AWS_MSK_IAM"
)

// Mechanisms are the ways to sign in with SASL.
var Mechanisms = []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", OAuthBearer, MSKIAM}

func (c Connection) decodesKeys() bool { return c.Registry.URL != "" && !c.BinaryKeys }

// bearer gets the token for OAUTHBEARER. The client calls it for each connection, and again before a session runs out.
func (c Connection) bearer(ctx context.Context) (auth oauth.Auth, err error) {
	auth.Extensions = c.Extensions
	if c.AWS != "" {
		auth.Token, err = c.AWS.MSKToken(ctx)
	} else {
		auth.Token, err = c.OAuth.Token(ctx)
	}
	return auth, err
}

func (c Connection) cluster() string {
	return strings.Join(slices.Sorted(slices.Values(c.Brokers)), ",")
}

// certificate is the one that the client shows, if any.
func (c Connection) certificate() string {
	if c.TLS == nil || len(c.TLS.Certificates) == 0 {
		return ""
	}
	return string(c.TLS.Certificates[0].Certificate[0])
}

func (c Connection) client(more ...kgo.Opt) (*kgo.Client, error) {
	if len(c.Brokers) == 0 {
		return nil, fault.Permanentf("the Kafka connection has no brokers; set KAFKA_BROKERS")
	}
	options := append(more, kgo.SeedBrokers(c.Brokers...), kgo.ClientID("trino2es"), kgo.DisableClientMetrics(),
		kgo.DialTimeout(answerTimeout/3), kgo.RequestRetries(len(c.Brokers)+1))
	if c.TLS != nil {
		options = append(options, kgo.DialTLSConfig(c.TLS))
	}
	switch strings.ToUpper(c.Mechanism) {
	case "":
	case "PLAIN":
		options = append(options, kgo.SASL(plain.Auth{User: c.User, Pass: c.Password}.AsMechanism()))
	case "SCRAM-SHA-256":
		options = append(options, kgo.SASL(scram.Auth{User: c.User, Pass: c.Password}.AsSha256Mechanism()))
	case "SCRAM-SHA-512":
		options = append(options, kgo.SASL(scram.Auth{User: c.User, Pass: c.Password}.AsSha512Mechanism()))
	case OAuthBearer, MSKIAM:
		options = append(options, kgo.SASL(oauth.Oauth(c.bearer)))
	default:
		return nil, fault.Permanentf("unknown SASL mechanism %q; use one of %s", c.Mechanism, strings.Join(Mechanisms, ", "))
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return nil, fault.Permanentf("the Kafka connection is not valid: %w", err)
	}
	return client, nil
}

// explain classifies an error of the Kafka client and says what to do about it.
func (c Connection) explain(err error, topic string) error {
	server := "Kafka at " + c.cluster()
	if code, ok := errors.AsType[*kerr.Error](err); ok {
		switch code {
		case kerr.UnknownTopicOrPartition:
			return fault.Permanentf("%s has no topic %q; check the name, or create it with cleanup.policy=compact", server, topic)
		case kerr.InvalidTopicException:
			return fault.Permanentf("%q is not a topic name; use letters, digits, dots, hyphens and underscores", topic)
		case kerr.SaslAuthenticationFailed:
			if c.OAuth.Refused() {
				return fmt.Errorf("%s refused the %s token, which may have been revoked; the next try gets a new one", server, c.Mechanism)
			}
			if c.User == "" {
				return fault.Permanentf("%s refused the %s token; "+
					"check whose it is, and what the cluster expects of it", server, c.Mechanism)
			}
			return fault.Permanentf("%s refused the password of user %q; check the connection's settings", server, c.User)
		case kerr.UnsupportedSaslMechanism, kerr.IllegalSaslState:
			return fault.Permanentf("%s does not take SASL %s; check the connection's mechanism", server, c.Mechanism)
		case kerr.TopicAuthorizationFailed:
			return fault.Permanentf("%s denies access to topic %q; "+
				"a view needs the Read right on it, put and delete need Write", server, topic)
		case kerr.MessageTooLarge, kerr.RecordListTooLarge, kerr.InvalidRecord:
			return fault.Permanentf("%s refused a record for topic %q: %w", server, topic, err)
		}
		return fmt.Errorf("%s, topic %q: %w", server, topic, err)
	}
	if _, ok := errors.AsType[*kgo.ErrFirstReadEOF](err); ok {
		return fmt.Errorf("%s closed the connection at once; check that it is up, and whether it needs TLS or SASL", server)
	}
	if dial, ok := errors.AsType[*net.OpError](err); (!ok || dial.Op != "dial") && errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("%s did not answer in time; check that it is running and that KAFKA_BROKERS is right", server)
	}
	return fault.Network(err, server, "KAFKA_BROKERS")
}

// ClusterID returns the id that all the brokers of a cluster share.
func (c Connection) ClusterID(ctx context.Context) (string, error) {
	client, err := c.client()
	if err != nil {
		return "", err
	}
	defer client.Close()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{} // nil would ask for all
	reply, err := request.RequestWith(ctx, client)
	if err != nil || reply.ClusterID == nil {
		return "", err
	}
	return *reply.ClusterID, nil
}
