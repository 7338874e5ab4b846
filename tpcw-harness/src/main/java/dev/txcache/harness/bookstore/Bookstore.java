package dev.txcache.harness.bookstore;

import org.springframework.context.annotation.Import;

/** The application's services. */
@Import({
  Catalog.class,
  Home.class,
  NewProducts.class,
  BestSellers.class,
  ProductDetail.class,
  ShoppingCart.class,
  BuyConfirm.class
})
public record Bookstore(
    Home home,
    NewProducts newProducts,
    BestSellers bestSellers,
    ProductDetail productDetail,
    ShoppingCart shoppingCart,
    BuyConfirm buyConfirm) {}
