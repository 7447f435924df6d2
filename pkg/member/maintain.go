package member

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/cluster-cloud/cluster-cloud-operator/pkg/apis/v1alpha1"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/cluster"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/kubeadm"
	"github.com/cluster-cloud/cluster-cloud-operator/pkg/stateful"
)

const (
	maintenanceUnit = "cluster-member-maintenance.service"
	// maintenancePauses are between two rounds.
	maintenancePauses = 8
	// turnLease is held by the one master that restarts its API server or moves the add-ons.
	turnLease, turnDuration = "cluster-member-maintenance", 10 * time.Minute
)

// StartMaintenance has systemd run the command, which calls Maintain. The unit is gone after a reboot, so that it never
// runs before the volume is mounted.
func (m *Machine) StartMaintenance(ctx context.Context, command ...string) error {
	quoted := make([]string, len(command))
	for i, word := range command {
		quoted[i] = strings.NewReplacer("%", "%%", "$", "$$").Replace(fmt.Sprintf("%q", word))
	}
	err := m.write("/run/systemd/system/"+maintenanceUnit, `[Unit]
Description=Renew this master's certificates, and finish upgrades
StartLimitIntervalSec=0
[Service]
EnvironmentFile=-`+configDir+`/environment
ExecStart=`+strings.Join(quoted, " ")+`
Restart=always
RestartSec=15
`)
	if err == nil {
		_, err = m.Run(ctx, "systemctl", "daemon-reload")
	}
	if err == nil {
		_, err = m.Run(ctx, "systemctl", "restart", "--no-block", maintenanceUnit)
	}
	return err
}

// Maintain looks after a master that has started, until ctx ends. It needs no operator, and the cloud only for external etcd.
func (m *Machine) Maintain(ctx context.Context, options ControlPlane) error {
	c := &controlPlane{Machine: m, ControlPlane: options, assigned: m.savedAssignment(), pki: keys{}}
	if c.assigned == nil || !m.HasStarted() {
		return errors.New("this machine is no master yet: run `member control-plane`")
	}
	for reason := ""; ctx.Err() == nil; {
		err := c.maintain(ctx)
		if err == nil {
			reason = ""
		} else if err.Error() != reason {
			reason = err.Error()
			m.say("waiting: %s", reason)
		}
		select {
		case <-ctx.Done():
		case <-time.After(maintenancePauses * m.Pause):
		}
	}
	return nil
}

// maintain renews even while the API server does not answer, which may be for want of just that.
func (c *controlPlane) maintain(ctx context.Context) error {
	for _, name := range stateful.KeyFiles(v1alpha1.RoleControlPlane, !c.ExternalEtcd) {
		text, err := os.ReadFile(c.path(pkiDir, name))
		if err != nil {
			return err
		}
		c.pki[name] = string(text)
	}
	if err := c.logIn(); err != nil {
		return err
	}
	unsaved := c.saveSettings(ctx)
	settings, err := kubeadm.Parse(c.savedSettings())
	if err != nil {
		settings = &kubeadm.Settings{} // A typo in the ConfigMap must not keep the certificates from being renewed.
	}
	validity := settings.CertificateValidity()
	if err := errors.Join(unsaved, err, c.renewCertificates(ctx, validity), c.restartComponents(ctx, validity)); err != nil {
		return err
	}
	api, err := c.api()
	if err != nil {
		return err
	}
	return errors.Join(c.reportEtcdClient(ctx, api), c.moveAddons(ctx, api, settings))
}

// inTurn runs work while no other master does. After a failure the Lease stays, and keeps the others back until it runs out.
func (c *controlPlane) inTurn(ctx context.Context, api client.Client, work func(context.Context) error) error {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: turnLease}}
	err := api.Get(ctx, client.ObjectKeyFromObject(lease), lease)
	if holder := cluster.LiveHolder(lease, time.Now()); holder != nil && holder.Identity != c.assigned.Name {
		return fmt.Errorf("it is the turn of %s", holder.Identity)
	}
	lease.Spec = coordinationv1.LeaseSpec{
		HolderIdentity: &c.assigned.Name, RenewTime: new(metav1.NowMicro()), LeaseDurationSeconds: new(int32(turnDuration.Seconds())),
	}
	if apierrors.IsNotFound(err) {
		err = api.Create(ctx, lease)
	} else if err == nil {
		err = api.Update(ctx, lease)
	}
	if err != nil {
		return err
	}
	limited, cancel := context.WithTimeout(ctx, turnDuration)
	defer cancel()
	if err := work(limited); err != nil {
		return err
	}
	return api.Delete(ctx, lease, client.Preconditions{ResourceVersion: &lease.ResourceVersion})
}
