// Package awssim is AWS on loopback: moto, behind a proxy that corrects it where it differs from AWS's
// documentation, records calls and injects faults, and an instance metadata service.
//
// One difference remains: a group launches all its instances in its first subnet.
package awssim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
)

const (
	Region    = "us-east-1"
	AccountID = "123456789012"
	// AccessKeyID and SecretAccessKey are what Env hands out. Any other pair is accepted too.
	AccessKeyID     = "AKIASIMULATED"
	SecretAccessKey = "simulated-secret-access-key"
)

// Sim is one simulated account. As an http.Handler it serves every AWS API, on any listener.
type Sim struct {
	// URL is the endpoint of every service, for the programs under test.
	URL string
	// EC2 and AutoScaling are for setting up and inspecting: their calls are neither recorded nor intercepted.
	EC2         *ec2.Client
	AutoScaling *autoscaling.Client

	moto     *exec.Cmd
	motoURL  string
	adminURL string

	mu           sync.Mutex
	servers      []*httptest.Server
	calls        []Call
	interceptors []*Interceptor

	// serving lets one call in at a time, which makes a check and its change atomic. It guards the rest.
	serving         sync.Mutex
	pageSize        int
	launchFailure   string
	unfulfilled     map[string]int
	launchedFrom    map[string]string
	deletedVersions map[string]bool
	repliesByToken  map[string]Reply
}

// Start runs the moto_server program at the given path. The caller must call Stop.
func Start(ctx context.Context, motoServer string) (*Sim, error) {
	s := &Sim{
		unfulfilled:     map[string]int{},
		launchedFrom:    map[string]string{},
		deletedVersions: map[string]bool{},
		repliesByToken:  map[string]Reply{},
	}
	if err := s.startMoto(ctx, motoServer); err != nil {
		return nil, fmt.Errorf("starting %s: %w", motoServer, err)
	}
	s.URL = s.listen(s)
	s.adminURL = s.listen(handler(s.serve))
	s.EC2 = ec2.NewFromConfig(s.AdminConfig())
	s.AutoScaling = autoscaling.NewFromConfig(s.AdminConfig())
	return s, nil
}

func (s *Sim) startMoto(ctx context.Context, program string) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	_ = listener.Close()

	s.motoURL = "http://" + address
	s.moto = exec.Command(program, "--host", "127.0.0.1", "--port", port)
	s.moto.Env = append(os.Environ(), "PYTHONOPTIMIZE=1", "AWS_EC2_METADATA_DISABLED=true")
	s.moto.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := s.moto.Start(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			return connection.Close()
		}
		select {
		case <-ctx.Done():
			s.Stop()
			return errors.Join(ctx.Err(), err)
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Stop ends moto and closes every listener.
func (s *Sim) Stop() {
	_ = s.moto.Process.Kill()
	_ = s.moto.Wait()
	s.mu.Lock()
	servers := s.servers
	s.servers = nil
	s.mu.Unlock()
	for _, server := range servers {
		server.CloseClientConnections()
		server.Close()
	}
}

func (s *Sim) listen(h http.Handler) (url string) {
	server := httptest.NewServer(h)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.servers = append(s.servers, server)
	return server.URL
}

// AdminConfig makes clients whose calls are neither recorded nor intercepted.
func (s *Sim) AdminConfig() aws.Config {
	return aws.Config{
		Region:       Region,
		BaseEndpoint: &s.adminURL,
		Credentials:  credentials.NewStaticCredentialsProvider(AccessKeyID, SecretAccessKey, ""),
		HTTPClient:   direct,
	}
}

// Env returns the variables that point an AWS SDK at the simulator and away from instance metadata.
func (s *Sim) Env() []string {
	return append(clientEnv(s.URL), "AWS_EC2_METADATA_DISABLED=true")
}

// InstanceEnv is Env for a program that runs on the given instance. It serves that instance's metadata until Stop.
func (s *Sim) InstanceEnv(instance Instance) []string {
	return EnvAt(s.URL, s.listen(Metadata(instance)))
}

// EnvAt is InstanceEnv for a Sim and a Metadata handler that the caller serves on listeners of its own.
func EnvAt(apiURL, metadataURL string) []string {
	return append(clientEnv(apiURL), "AWS_EC2_METADATA_DISABLED=false", "AWS_EC2_METADATA_SERVICE_ENDPOINT="+metadataURL)
}

func clientEnv(apiURL string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + apiURL,
		"AWS_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=" + AccessKeyID,
		"AWS_SECRET_ACCESS_KEY=" + SecretAccessKey,
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}
