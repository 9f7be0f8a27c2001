//retry:for=OrderService.* max=3
package packages
