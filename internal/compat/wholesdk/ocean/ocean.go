// Package ocean covers every service interface of DigitalOcean's godo with three lines
// and an alias for each. The quota is small so that a test can reach it.
//
//retry:for=*Service.* max=3 backoff=geometric(200ms,2) keep-error wrapper=limited*
//retry:for=*Service.Get*,*Service.List* idempotent
//freq:for=*Service.* name=account quota=20/1s
package ocean

import (
	"github.com/digitalocean/godo"

	"github.com/retrygen/retrygen/runtime/wrap"
)

//go:generate go tool retrygen

// These are the services of a [godo.Client].
//
//nolint:revive // godo documents each
type (
	ADSService                 = godo.ADSService
	AccountService             = godo.AccountService
	ActionsService             = godo.ActionsService
	AgentPlatformService       = godo.AgentPlatformService
	AppsService                = godo.AppsService
	BYOIPPrefixesService       = godo.BYOIPPrefixesService
	BalanceService             = godo.BalanceService
	BatchInferenceService      = godo.BatchInferenceService
	BillingHistoryService      = godo.BillingHistoryService
	CDNService                 = godo.CDNService
	CertificatesService        = godo.CertificatesService
	DatabasesService           = godo.DatabasesService
	DedicatedInferenceService  = godo.DedicatedInferenceService
	DomainsService             = godo.DomainsService
	DropletActionsService      = godo.DropletActionsService
	DropletAutoscaleService    = godo.DropletAutoscaleService
	DropletsService            = godo.DropletsService
	FirewallsService           = godo.FirewallsService
	FloatingIPActionsService   = godo.FloatingIPActionsService
	FloatingIPsService         = godo.FloatingIPsService
	FunctionsService           = godo.FunctionsService
	HostedAgentTriggersService = godo.HostedAgentTriggersService
	HostedAgentsService        = godo.HostedAgentsService
	ImageActionsService        = godo.ImageActionsService
	ImagesService              = godo.ImagesService
	InsightsService            = godo.InsightsService
	InvoicesService            = godo.InvoicesService
	KeysService                = godo.KeysService
	KubernetesService          = godo.KubernetesService
	LoadBalancersService       = godo.LoadBalancersService
	MicroVMsService            = godo.MicroVMsService
	MonitoringService          = godo.MonitoringService
	NfsActionsService          = godo.NfsActionsService
	NfsService                 = godo.NfsService
	OneClickService            = godo.OneClickService
	PartnerAttachmentService   = godo.PartnerAttachmentService
	PrepaymentService          = godo.PrepaymentService
	ProjectsService            = godo.ProjectsService
	RegionsService             = godo.RegionsService
	RegistriesService          = godo.RegistriesService
	RegistryService            = godo.RegistryService
	ReservedIPActionsService   = godo.ReservedIPActionsService
	ReservedIPV6ActionsService = godo.ReservedIPV6ActionsService
	ReservedIPV6sService       = godo.ReservedIPV6sService
	ReservedIPsService         = godo.ReservedIPsService
	RoutesService              = godo.RoutesService
	SecretsService             = godo.SecretsService
	SecurityService            = godo.SecurityService
	SignalsService             = godo.SignalsService
	SizesService               = godo.SizesService
	SnapshotsService           = godo.SnapshotsService
	SpacesKeysService          = godo.SpacesKeysService
	StorageActionsService      = godo.StorageActionsService
	StorageService             = godo.StorageService
	TagsService                = godo.TagsService
	UptimeChecksService        = godo.UptimeChecksService
	VPCNATGatewaysService      = godo.VPCNATGatewaysService
	VPCsService                = godo.VPCsService
	VectorDBsService           = godo.VectorDBsService
)

// Wrap puts a wrapper around each service of c. An option has to match in only one.
func Wrap(c *godo.Client, opts ...wrap.Option) error {
	group := wrap.NewGroup(opts...)
	shared := group.Option()
	c.Account, _ = newLimitedAccountService(c.Account, shared)
	c.Actions, _ = newLimitedActionsService(c.Actions, shared)
	c.Apps, _ = newLimitedAppsService(c.Apps, shared)
	c.Balance, _ = newLimitedBalanceService(c.Balance, shared)
	c.BillingHistory, _ = newLimitedBillingHistoryService(c.BillingHistory, shared)
	c.Prepayment, _ = newLimitedPrepaymentService(c.Prepayment, shared)
	c.CDNs, _ = newLimitedCDNService(c.CDNs, shared)
	c.Certificates, _ = newLimitedCertificatesService(c.Certificates, shared)
	c.Databases, _ = newLimitedDatabasesService(c.Databases, shared)
	c.Domains, _ = newLimitedDomainsService(c.Domains, shared)
	c.Droplets, _ = newLimitedDropletsService(c.Droplets, shared)
	c.DropletActions, _ = newLimitedDropletActionsService(c.DropletActions, shared)
	c.DropletAutoscale, _ = newLimitedDropletAutoscaleService(c.DropletAutoscale, shared)
	c.VPCNATGateways, _ = newLimitedVPCNATGatewaysService(c.VPCNATGateways, shared)
	c.Firewalls, _ = newLimitedFirewallsService(c.Firewalls, shared)
	c.FloatingIPs, _ = newLimitedFloatingIPsService(c.FloatingIPs, shared)
	c.FloatingIPActions, _ = newLimitedFloatingIPActionsService(c.FloatingIPActions, shared)
	c.Functions, _ = newLimitedFunctionsService(c.Functions, shared)
	c.Images, _ = newLimitedImagesService(c.Images, shared)
	c.ImageActions, _ = newLimitedImageActionsService(c.ImageActions, shared)
	c.Insights, _ = newLimitedInsightsService(c.Insights, shared)
	c.Invoices, _ = newLimitedInvoicesService(c.Invoices, shared)
	c.Keys, _ = newLimitedKeysService(c.Keys, shared)
	c.Kubernetes, _ = newLimitedKubernetesService(c.Kubernetes, shared)
	c.LoadBalancers, _ = newLimitedLoadBalancersService(c.LoadBalancers, shared)
	c.MicroVMs, _ = newLimitedMicroVMsService(c.MicroVMs, shared)
	c.Monitoring, _ = newLimitedMonitoringService(c.Monitoring, shared)
	c.Security, _ = newLimitedSecurityService(c.Security, shared)
	c.Secrets, _ = newLimitedSecretsService(c.Secrets, shared)
	c.Nfs, _ = newLimitedNfsService(c.Nfs, shared)
	c.NfsActions, _ = newLimitedNfsActionsService(c.NfsActions, shared)
	c.OneClick, _ = newLimitedOneClickService(c.OneClick, shared)
	c.Projects, _ = newLimitedProjectsService(c.Projects, shared)
	c.Regions, _ = newLimitedRegionsService(c.Regions, shared)
	c.Registry, _ = newLimitedRegistryService(c.Registry, shared)
	c.Registries, _ = newLimitedRegistriesService(c.Registries, shared)
	c.ReservedIPs, _ = newLimitedReservedIPsService(c.ReservedIPs, shared)
	c.ReservedIPV6s, _ = newLimitedReservedIPV6sService(c.ReservedIPV6s, shared)
	c.ReservedIPActions, _ = newLimitedReservedIPActionsService(c.ReservedIPActions, shared)
	c.ReservedIPV6Actions, _ = newLimitedReservedIPV6ActionsService(c.ReservedIPV6Actions, shared)
	c.Sizes, _ = newLimitedSizesService(c.Sizes, shared)
	c.Snapshots, _ = newLimitedSnapshotsService(c.Snapshots, shared)
	c.SpacesKeys, _ = newLimitedSpacesKeysService(c.SpacesKeys, shared)
	c.Storage, _ = newLimitedStorageService(c.Storage, shared)
	c.StorageActions, _ = newLimitedStorageActionsService(c.StorageActions, shared)
	c.Tags, _ = newLimitedTagsService(c.Tags, shared)
	c.UptimeChecks, _ = newLimitedUptimeChecksService(c.UptimeChecks, shared)
	c.VectorDBs, _ = newLimitedVectorDBsService(c.VectorDBs, shared)
	c.VPCs, _ = newLimitedVPCsService(c.VPCs, shared)
	c.Routes, _ = newLimitedRoutesService(c.Routes, shared)
	c.PartnerAttachment, _ = newLimitedPartnerAttachmentService(c.PartnerAttachment, shared)
	c.AgentPlatform, _ = newLimitedAgentPlatformService(c.AgentPlatform, shared)
	c.HostedAgents, _ = newLimitedHostedAgentsService(c.HostedAgents, shared)
	c.HostedAgentTriggers, _ = newLimitedHostedAgentTriggersService(c.HostedAgentTriggers, shared)
	c.ADS, _ = newLimitedADSService(c.ADS, shared)
	c.DedicatedInference, _ = newLimitedDedicatedInferenceService(c.DedicatedInference, shared)
	c.BatchInference, _ = newLimitedBatchInferenceService(c.BatchInference, shared)
	c.Signals, _ = newLimitedSignalsService(c.Signals, shared)
	c.BYOIPPrefixes, _ = newLimitedBYOIPPrefixesService(c.BYOIPPrefixes, shared)
	return group.Err()
}
