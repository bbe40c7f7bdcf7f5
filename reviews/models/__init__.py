from reviews.models.items import ItemApprover, ItemVersion, ReviewItem
from reviews.models.votes import Comment, Vote

__all__ = ["Comment", "ItemApprover", "ItemVersion", "ReviewItem", "Vote"]
