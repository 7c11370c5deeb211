from django.urls import path

from flawboard_site.datasets.api import audit, datasets, downloads, images, versions
from flawboard_site.datasets.scopes import DATASET, IMAGE, SPLIT, VERSION
from flawboard_site.datasets.views import datasets as dataset_views
from flawboard_site.datasets.views import splits as split_views
from flawboard_site.datasets.views import version_forms
from flawboard_site.datasets.views import versions as version_views
from flawboard_site.web.api import api_view

urlpatterns = [
    path("datasets/", dataset_views.dataset_list, name="datasets"),
    path("datasets/new/", dataset_views.AddDatasetView.as_view(), name="add_dataset"),
    path(DATASET, dataset_views.card, name="dataset"),
    path(f"{DATASET}edit/", dataset_views.EditDatasetView.as_view(), name="edit_dataset"),
    path(f"{DATASET}delete/", dataset_views.DeleteDatasetView.as_view(), name="delete_dataset"),
    path(f"{DATASET}accept-terms/", dataset_views.AcceptTermsView.as_view(), name="accept_terms"),
    path(f"{DATASET}events/", dataset_views.log, name="dataset_events"),
    path(f"{DATASET}versions/new/", version_forms.ImportVersionView.as_view(), name="import_version"),
    path(VERSION, version_views.overview, name="version"),
    path(f"{VERSION}changes/", version_views.change_list, name="version_changes"),
    path(f"{VERSION}preview/", version_views.preview, name="version_preview"),
    path(f"{VERSION}edit/", version_forms.ReplanView.as_view(), name="replan_version"),
    path(f"{VERSION}remedy/", version_forms.RemedyView.as_view(), name="remedy_version"),
    path(f"{VERSION}roles/", version_forms.SettleFolderView.as_view(), name="settle_folder"),
    path(f"{VERSION}layout/", version_forms.EditLayoutView.as_view(), name="edit_layout"),
    path(f"{VERSION}discard/", version_forms.DiscardView.as_view(), name="discard_version"),
    path(f"{VERSION}publish/", version_forms.PublishView.as_view(), name="publish_version"),
    path(f"{VERSION}withdraw/", version_forms.WithdrawView.as_view(), name="withdraw_version"),
    path(f"{VERSION}reinstate/", version_forms.ReinstateView.as_view(), name="reinstate_version"),
    path(f"{SPLIT}lift-withholding/", version_forms.LiftWithholdingView.as_view(), name="lift_withholding"),
    path(f"{SPLIT}images/", split_views.images, name="images"),
    path(f"{SPLIT}download/", split_views.download, name="download"),
    path(IMAGE, split_views.image, name="image"),
]

api_urlpatterns = [
    path("datasets/", api_view(datasets.list_datasets, datasets.add_dataset), name="list_datasets"),
    path(DATASET, api_view(datasets.get_dataset, datasets.edit_dataset, datasets.delete_dataset), name="get_dataset"),
    path(f"{DATASET}accept-terms/", api_view(datasets.accept_terms), name="accept_terms"),
    path(f"{DATASET}events/", api_view(datasets.list_dataset_events), name="list_dataset_events"),
    path(f"{DATASET}versions/", api_view(versions.import_version), name="import_version"),
    path(
        VERSION, api_view(versions.get_version, versions.replan_version, versions.discard_version), name="get_version"
    ),
    path(f"{VERSION}remedy/", api_view(versions.remedy_version), name="remedy_version"),
    path(f"{VERSION}roles/", api_view(versions.settle_folder), name="settle_folder"),
    path(f"{VERSION}layout/", api_view(versions.edit_layout), name="edit_layout"),
    path(f"{VERSION}publish/", api_view(versions.publish_version), name="publish_version"),
    path(f"{VERSION}withdraw/", api_view(versions.withdraw_version), name="withdraw_version"),
    path(f"{VERSION}reinstate/", api_view(versions.reinstate_version), name="reinstate_version"),
    path(f"{VERSION}audit/", api_view(audit.get_audit), name="get_audit"),
    path(f"{VERSION}audit/examples/<int:example>/", api_view(audit.get_role_example), name="get_role_example"),
    path(f"{VERSION}changes/", api_view(audit.list_changes), name="list_changes"),
    path(f"{VERSION}changes/export/", api_view(audit.export_changes), name="export_changes"),
    path(f"{VERSION}statistics/", api_view(images.get_statistics), name="get_statistics"),
    path(f"{VERSION}classes/", api_view(downloads.download_classes), name="download_classes"),
    path(f"{VERSION}croissant/", api_view(downloads.get_croissant), name="get_croissant"),
    path(f"{SPLIT}lift-withholding/", api_view(versions.lift_withholding), name="lift_withholding"),
    path(f"{SPLIT}download/", api_view(downloads.download_split), name="download_split"),
    path(f"{SPLIT}preview/", api_view(downloads.download_preview), name="download_preview"),
    path(f"{SPLIT}images/", api_view(images.list_images), name="list_images"),
    path(IMAGE, api_view(images.get_image), name="get_image"),
    path(f"{IMAGE}<slug:layer>/", api_view(images.get_picture), name="get_picture"),
]
