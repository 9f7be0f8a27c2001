//retry:max=3
//retry:for=Get* max=3
//retry:for=Order.*.Get,*.[ max=3
//retry:for=OrderServce.*,Zebra*.*,OrderService.Gte,*Service.Name,fakeService.* max=3
//retry:for=*Service.* wrapper=limited
//retry:for=*Service.* mxa=3
//freq:for=*Service.* limit=5/1s key=id
package packages

import "context"

type OrderService interface {
	Get(ctx context.Context, id string) error
	Name() string
}

type UserService interface {
	List(ctx context.Context) error
	Watch(ctx context.Context) <-chan string
}
